// Package shell carries out run_shell_command and the job tools. It runs in the guest. It distrusts the commands to
// end, to print little or to print text, and bounds what reaches the model. Whether one may run is the host's decision.
package shell
