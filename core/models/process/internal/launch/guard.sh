# Outlives the server to clean up after a worker. $1 is the worker's folder and
# $2 an entry that is in the environment of the worker and of nothing else.
# Standard input names process groups, and ends when the server closes it or dies.
trap '' HUP INT TERM
groups=
while read -r group; do groups="$groups $group"; done
for group in $groups; do kill -s STOP -- "-$group"; done

# Descendants that left their group still have the entry. Repeat, as they may fork.
pids=$groups
for _ in 1 2 3 4 5; do
	found=$(grep -lsxzF -- "$2" /proc/[0-9]*/environ)
	[ -n "$found" ] || break
	for path in $found; do
		pid=${path#/proc/}
		pid=${pid%/environ}
		kill -s KILL "$pid"
		pids="$pids $pid"
	done
done
for group in $groups; do kill -s KILL -- "-$group"; done

# OpenMP and torch name shared memory after their process, and leave it when that is killed.
for pid in $pids; do
	rm -f -- "/dev/shm/__KMP_REGISTERED_LIB_${pid}_"* "/dev/shm/torch_${pid}_"*
done
rm -rf -- "$1"
