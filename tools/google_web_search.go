package tools

// GoogleWebSearch asks the model's provider for a grounded search. Nothing runs locally.
type GoogleWebSearch struct {
	Query string `json:"query"`
}

// ToolName implements [Args].
func (GoogleWebSearch) ToolName() string { return "google_web_search" }

// Subject implements [Args].
func (a GoogleWebSearch) Subject() string { return a.Query }

func googleWebSearchSpec() spec {
	return spec{
		name:     GoogleWebSearch{}.ToolName(),
		decode:   decode[GoogleWebSearch],
		readOnly: true,
		about: "Searches the web with Google and returns a summary with snippets and the URLs of its sources. Use it for current " +
			"documentation, releases and error messages. The query leaves the sandbox, so keep private code and secrets out of it.",
		params: []param{{name: "query", kind: text, required: true, about: "What to search for."}},
	}
}
