//go:build cluster

package cluster

import (
	"cmp"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/servers"
)

const databasePassword = `p'a"s$ w\ord`

// mysql8Client comes with the server that test/cluster/cluster.sh installs.
var mysql8Client = filepath.Join(cmp.Or(os.Getenv("MEDUSA_TEST_HOME"), filepath.Join(os.TempDir(), "medusa-test")), "mysql8/bin/mysql")

// testDatabase is a database with a user of its own, and a Connection to it.
type testDatabase struct {
	*sql.DB
	t *testing.T
}

func newTestDatabase(t *testing.T, api *harness.API, connID, server string) testDatabase {
	address := servers.NewDatabase(t, server)
	parsed, _ := url.Parse(address)
	db, name := testDatabase{servers.Connect(t, address), t}, parsed.Path[1:]
	db.SetMaxOpenConns(1) // so that its settings hold
	user := fmt.Sprintf("'%s'@'127.0.0.1'", name)
	db.run("SET sql_mode = 'NO_BACKSLASH_ESCAPES,NO_AUTO_VALUE_ON_ZERO', time_zone = '+00:00'",
		fmt.Sprintf("CREATE USER %s IDENTIFIED BY '%s'", user, strings.ReplaceAll(databasePassword, "'", "''")),
		fmt.Sprintf("GRANT ALL ON %s.* TO %s", name, user), "ALTER DATABASE "+name+" CHARACTER SET utf8mb4")
	t.Cleanup(func() { db.run("DROP USER " + user) })
	api.Call("POST", "/api/v2/connections", map[string]any{
		"connection_id": connID, "conn_type": "mysql", "host": parsed.Hostname(), "port": portOf(parsed), "login": name, "password": databasePassword, "schema": name,
	})
	return db
}

func portOf(address *url.URL) (port int) {
	_, _ = fmt.Sscan(address.Port(), &port)
	return port
}

func (d testDatabase) run(statements ...string) {
	d.t.Helper()
	for _, statement := range statements {
		if _, err := d.Exec(statement); err != nil {
			d.t.Fatalf("%.200s: %v", statement, err)
		}
	}
}

func (d testDatabase) value(query string) string {
	d.t.Helper()
	var value sql.NullString
	if err := d.QueryRow(query).Scan(&value); err != nil {
		d.t.Fatalf("%.200s: %v", query, err)
	}
	return value.String
}

// onEachServer gives a standalone whose Connections "a" and "b" are the two servers, each way round and with each client.
func onEachServer(t *testing.T, test func(t *testing.T, s *harness.Standalone, a, b testDatabase)) {
	for name, setup := range map[string][3]string{
		"MariaDB first": {servers.MariaDB, servers.MySQL, "mariadb"}, "MySQL first": {servers.MySQL, servers.MariaDB, mysql8Client},
	} {
		t.Run(name, func(t *testing.T) {
			s := harness.NewStandalone(t)
			s.DAGs.Write("shared.py", fmt.Sprintf("ARGS = dict(image=%q, client=%q)", shellImage, setup[2]))
			s.Start("--ignore-images")
			test(t, s, newTestDatabase(t, s.API, "a", setup[0]), newTestDatabase(t, s.API, "b", setup[1]))
		})
	}
}

const sqlDAG = `
from medusa import MySqlOperator as Sql
from shared import ARGS
with manual("sql", default_args={**ARGS, "conn_id": "a"}):
    create = Sql(task_id="create", sql="create.sql", params={"table": "notes"})
    insert = Sql.partial(task_id="insert", sql="INSERT INTO notes VALUES (%(text)s)").expand(
        parameters=[{"text": "{{ dag_run.conf.text }}"}, {"text": "it's"}, {"text": None}])
    count = Sql(task_id="count", sql=["SET @one = 1 -- a comment", "CALL add_note();", "SELECT count(*) * @one FROM notes"])
    stops = Sql(task_id="stops", sql=["INSERT INTO notes VALUES ('before')", "SELECT * FROM absent", "INSERT INTO notes VALUES ('after')"])
    create >> insert >> count >> stops
    Sql(task_id="shell", sql='\\! echo from the $((6*7))nd shell')
    Sql(task_id="unknown", conn_id="nowhere", sql="SELECT 1")
`

func TestSQLOnMySQL(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *harness.Standalone, a, _ testDatabase) {
		const text = "'); DROP TABLE notes; -- \\' $(exit 1) `x` \"\r\n数据 🐙"
		s.DAGs.Write("create.sql", "\ufeff-- notes\r\nCREATE TABLE {{ params.table }} (note TEXT);\r\n"+
			"DELIMITER //\r\nCREATE PROCEDURE add_note() BEGIN INSERT INTO notes VALUES ('a;b'); END//\r\n")
		s.DAGs.WriteDAG("sql.py", sqlDAG)
		run := s.Trigger("sql", map[string]any{"text": text})
		run.Await("failed")
		expectEqual(t, "the count, after "+run.Log("create")+run.Log("count"), run.XCom("count"), "4")
		expectEqual(t, "the notes", a.value("SELECT GROUP_CONCAT(IFNULL(note, 'null') ORDER BY CAST(note AS BINARY) SEPARATOR '|') FROM notes"), "null|"+text+"|a;b|before|it's")
		expectContains(t, run.Log("stops"), "absent' doesn't exist")
		expectContains(t, run.Log("unknown"), "the Connection 'nowhere' does not exist")
		expectEqual(t, "the client's own command", run.Task("shell").At("state").String(), "failed")
		expectEqual(t, "the client ran a shell", strings.Contains(run.Log("shell"), "42nd"), false)
	})
}

const syncPrelude = `
from medusa import MySqlSyncOperator
from shared import ARGS
def sync(name, source, **arguments):
    return MySqlSyncOperator(task_id=name, source_conn_id="a", source_table=source, target_conn_id="b", **{"target_table": name, **ARGS, **arguments})
`

func TestSyncKeepsEveryValue(t *testing.T) {
	const odd = "`it's ``odd``? 列`"
	const columns = `(id INT AUTO_INCREMENT PRIMARY KEY, ` + odd + ` TEXT, latin VARCHAR(9) CHARACTER SET latin1, raw LONGBLOB, exact DECIMAL(40, 20),
		big BIGINT UNSIGNED, single FLOAT, wide DOUBLE, bits BIT(64), at TIMESTAMP(6) NULL, day DATE, span TIME(3), yr YEAR, kind ENUM('2', '1'), doc JSON,
		place POINT, twice DOUBLE AS (wide * 2))`
	const names = "id, " + odd + ", latin, raw, exact, big, single, wide, bits, at, day, span, yr, kind, doc, place"
	onEachServer(t, func(t *testing.T, s *harness.Standalone, a, b testDatabase) {
		everyByte := make([]byte, 256)
		for i := range everyByte {
			everyByte[i] = byte(i)
		}
		a.run("CREATE TABLE things "+columns, "INSERT INTO things (id) VALUES (0)",
			"INSERT INTO things (id, "+odd+", latin, raw) VALUES (1, '', 'NULL', ''), (2, '\\N', '\\', REPEAT('x', 3000000))",
			fmt.Sprintf(`INSERT INTO things (%s) VALUES (3, '%s', 'café', X'%x', -12345678901234567890.12345678901234567891, 18446744073709551615, 1.2345678,
				0.1e0 + 0.2e0, ~0, '2024-03-31 01:30:00.123456', '0000-00-00', '-838:59:58.999', 0, '1', '{"a": [1, "é"]}', POINT(1.5, -2))`, names, "tab\t line\n cr\r nul\x00 ''; 数据 🐙 ", everyByte),
			"INSERT INTO things (id, latin) WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 39) SELECT 10 + x.i * 40 + y.i, x.i FROM n x, n y")
		b.run("CREATE TABLE copy " + columns)
		s.DAGs.WriteDAG("sync.py", syncPrelude+`with manual("sync"): sync("copy", "things")`)
		run := s.Trigger("sync", nil)
		run.Await("success")
		expectEqual(t, "the rows copied", run.XCom("copy"), "1604")
		for column := range strings.SplitSeq(strings.NewReplacer("single", "single + 0e0", "bits", "bits + 0").Replace(names)+", twice", ", ") {
			query := "SELECT CONCAT(count(" + column + "), ' ', sum(CRC32(CONCAT(id, MD5(" + column + "))))) FROM "
			expectEqual(t, column, b.value(query+"copy"), a.value(query+"things"))
		}
	})
}

const syncModes = syncPrelude + `
with manual("sync"):
    sync("appended", "src", columns=["name", "ID"], where="name = %(name)s -- only it", parameters={"name": "{{ dag_run.conf.name }}"})
    sync("replaced", "src", mode="replace")
    sync("overwritten", "seen", mode="overwrite", where="id = 3")
    sync("emptied", "src", mode="overwrite", where="false")
    sync("partition", "src", mode="overwrite", where="id >= 2", overwrite_where="id >= 2")
    sync("renamed", "src", mode="overwrite", columns={"id": "name", "ten": "id"})

    sync("duplicate", "many", where="id <> 1")
    sync("no_table", "absent", mode="overwrite")
    sync("no_column", "src", mode="overwrite", columns=["id", "absent"])
    sync("half_way", "many", mode="overwrite", where="IF(id < 1500, true, (SELECT id FROM src WHERE src.id < many.id))")
    sync("too_long", "many", mode="overwrite", columns={"id": "id", "essay": "name"})
    sync("too_large", "huge", mode="overwrite")
    sync("myisam", "src", mode="overwrite")
`

func TestSyncChangesAllOrNothing(t *testing.T) {
	const before = "1=old,1400=kept"
	succeed := map[string]string{
		"appended": "1=old,2=b'\\,1400=kept", "replaced": "1=a,2=b'\\,3=c,1400=kept", "overwritten": "3=c", "emptied": "",
		"partition": "1=old,2=b'\\,3=c", "renamed": "10=1,20=2,30=3",
	}
	fail := map[string]string{
		"duplicate": "Duplicate entry '1400'", "no_table": "absent' doesn't exist", "no_column": "Unknown column 'absent'", "half_way": "more than 1 row",
		"too_long": "Data too long", "too_large": "max_allowed_packet on the source", "myisam": "make it an InnoDB table",
	}
	onEachServer(t, func(t *testing.T, s *harness.Standalone, a, b testDatabase) {
		a.run("CREATE TABLE src (id INT PRIMARY KEY, name TEXT, ten INT AS (id * 10))", `INSERT INTO src (id, name) VALUES (1, 'a'), (2, 'b''\'), (3, 'c')`,
			"CREATE TABLE many (id INT PRIMARY KEY, name TEXT, essay TEXT AS (IF(id = 1500, REPEAT('x', 99), '')))",
			"INSERT INTO many (id, name) WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 39) SELECT x.i * 40 + y.i, 'n' FROM n x, n y",
			"CREATE VIEW seen AS SELECT id, name FROM src",
			"CREATE TABLE huge (id INT, name LONGBLOB)", "INSERT INTO huge VALUES (5, REPEAT('x', @@max_allowed_packet DIV 2 + 1))")
		for _, tables := range []map[string]string{succeed, fail} {
			for table := range tables {
				b.run("CREATE TABLE `"+table+"` (id INT PRIMARY KEY, name VARCHAR(9))", "INSERT INTO `"+table+"` VALUES (1, 'old'), (1400, 'kept')")
			}
		}
		b.run("ALTER TABLE myisam ENGINE = MyISAM")
		rows := func(table string) string {
			return b.value("SELECT GROUP_CONCAT(id, '=', name ORDER BY id) FROM `" + table + "`")
		}
		s.DAGs.WriteDAG("sync.py", syncModes)
		run := s.Trigger("sync", map[string]any{"name": `b'\`})
		run.Await("failed")
		for table, want := range succeed {
			expectEqual(t, table+", after "+run.Log(table), rows(table), want)
		}
		for table, message := range fail {
			expectEqual(t, table, run.Task(table).At("state").String()+" "+rows(table), "failed "+before)
			expectContains(t, run.Log(table), message)
			expectEqual(t, "rows in the log of "+table, strings.Contains(run.Log(table), "X'"), false)
		}

		b.run("DELETE FROM duplicate WHERE id = 1400")
		run.Clear("duplicate")
		run.AwaitTask("duplicate", "success", "state")
		expectEqual(t, "the rows after a second try", b.value("SELECT count(*) FROM duplicate"), "1600")
	})
}
