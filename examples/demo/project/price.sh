# total QUANTITY UNIT_CENTS PERCENT_OFF prints what the customer pays, in cents.
total() {
	gross=$(($1 * $2))
	echo $((gross - $3))
}
