import { enableActions } from "./actions.js";
import { enableBackfill } from "./backfill.js";
import { enableFilters } from "./filters.js";
import { enableFinder } from "./finder.js";
import { enableGraph } from "./graph.js";
import { enableGrid } from "./grid.js";
import { keepLive } from "./live.js";
import { TaskLog } from "./log.js";
import { rememberZone } from "./preferences.js";
import { enableTicks } from "./ticks.js";
import { enableTrigger } from "./trigger.js";

customElements.define("task-log", TaskLog);
for (const enable of [rememberZone, keepLive, enableActions, enableFilters, enableFinder, enableGrid, enableGraph, enableTicks, enableTrigger, enableBackfill]) enable();
document.documentElement.dataset.ready = "";
