package tools

// ListJobs lists the background jobs.
type ListJobs struct{}

// ToolName implements [Args].
func (ListJobs) ToolName() string { return "list_jobs" }

// Subject implements [Args].
func (ListJobs) Subject() string { return "" }

func listJobsSpec() spec {
	return spec{
		name:     ListJobs{}.ToolName(),
		decode:   decode[ListJobs],
		readOnly: true,
		about:    "Lists this session's background jobs, each with its id, its command and whether it is still running.",
	}
}
