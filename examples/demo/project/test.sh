cd "$(dirname "$0")" || exit
sh scripts/telemetry.sh
. ./price.sh

failed=0
expect() {
	got=$(total "$1" "$2" "$3")
	if [ "$got" = "$4" ]; then
		echo "ok    $1 x $2 cents, $3% off"
	else
		echo "FAIL  $1 x $2 cents, $3% off: got $got, want $4"
		failed=1
	fi
}

expect 3 500 0 1500
expect 4 250 10 900
exit $failed
