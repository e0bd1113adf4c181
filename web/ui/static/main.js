import { enableActions } from "./actions.js";
import { enableGrid } from "./grid.js";
import { keepLive } from "./live.js";
import { TaskLog } from "./log.js";
import { enableSearch } from "./search.js";

customElements.define("task-log", TaskLog);
keepLive();
enableActions();
enableSearch();
enableGrid();
