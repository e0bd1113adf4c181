#!/bin/sh
# Runs the set-up commands between two listings of the image's files, and waits for the changes to be collected.
#   setup.sh FOLDER [COMPLAINT COMMAND]...
exec 2>&1
folder=$1
shift

fail() {
	echo "$1"
	exit 1
}

# No path holds //, so it can end an entry whatever the name.
list() {
	(cd / && find . -xdev -path ".$folder" -prune -o -exec stat -c '%f %i %s %Y %Z %n//' {} +) >"$folder/$1" ||
		fail "cannot list the image's files"
}

for program in cat find mkdir sha256sum sleep stat tail tar xargs; do
	command -v $program >/dev/null || fail "the base has no $program, which a set-up needs: choose another base, or use medusa image export"
done
mkdir "$folder" || fail "a set-up must be able to write to the image as root"
cat /proc/mounts >"$folder/mounts"
list before
sleep 2 # times are listed to the second, and any change must show in them
until [ -e "$folder/begin" ]; do sleep 1; done # whoever shows the output must first know which secrets to hide

while [ $# -gt 0 ]; do
	printf '+ %s\n' "$2"
	/bin/sh -ec "$2" </dev/null || fail "$1 with status $?"
	shift 2
done

list after
: >"$folder/done"
until [ -e "$folder/collected" ]; do sleep 1; done
sleep 1 # the call that made the file must end first
