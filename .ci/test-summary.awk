# Condenses `go test -v`: a line for each package, the reason for each skip, slow tests,
# all the output of a package that failed, and the totals. Exits 1 on any failure.
/^=== / { running = $3; next }
/^--- PASS/ { passed++; if (substr($4, 2) + 0 >= 20) print "slow\t" $3 "\t" $4; next }
/^ +--- PASS/ { next }
/^--- FAIL/ { failed++ }
/^ *--- SKIP/ { skipped++; print "skip\t" $3 "\t" reason[$3]; next }
/^ +[^ ]+\.go:[0-9]+: / { reason[running] = $0; sub(/^ +[^ ]+ (skipped: )?/, "", reason[running]) }
/^\?/ { next }
/^ok[ \t]/ { print; fflush(); held = ""; next }
/^FAIL[ \t]/ { printf "%s", held; print; fflush(); held = ""; broken = 1; next }
{ held = held $0 "\n" }
END {
	printf "%s", held
	if (failed == 0 && (broken || passed == 0 || held ~ /(^|\n)FAIL\n/)) failed = 1
	printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
	exit failed > 0
}
