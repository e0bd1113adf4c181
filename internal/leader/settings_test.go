package leader

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestServerLists(t *testing.T) {
	for text, wantChroot := range map[string]string{
		"a:1,[::1]:2": "/", " a:1 , [::1]:2/\r\n": "/", "a:1,[::1]:2/x/y": "/x/y", "a:1,[::1]:2/x/": "/x",
	} {
		servers, chroot, err := parseServers(text)
		if err != nil || chroot != wantChroot || !slices.Equal(servers, []string{"a:1", "[::1]:2"}) {
			t.Errorf("%q gives %q, %q, %v", text, servers, chroot, err)
		}
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	const server = "127.0.0.1:1"
	for _, c := range []struct {
		config ZooKeeperConfig
		want   string
	}{
		{ZooKeeperConfig{}, "host:port"},
		{ZooKeeperConfig{Servers: "localhost"}, `"localhost"`},
		{ZooKeeperConfig{Servers: "localhost:99999"}, "host:port"},
		{ZooKeeperConfig{Servers: "me:hunter2@" + server}, "no scheme or login"},
		{ZooKeeperConfig{Servers: server + "/a/../b"}, "chroot"},
		{ZooKeeperConfig{Servers: server + "/a," + server + "/a"}, "after the last server"},
		{ZooKeeperConfig{Servers: server, Auth: "hunter2"}, "user:password"},
		{ZooKeeperConfig{Servers: server, Timeout: 6 * time.Second}, "twice"},
		{ZooKeeperConfig{Servers: server, Refresh: -time.Second}, "positive"},
	} {
		_, err := DialZooKeeper(c.config)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v gives %v, want %q", c.config, err, c.want)
		}
	}
}
