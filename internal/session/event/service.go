package event

// ServiceState is what happened to a service.
type ServiceState string

// The states of a Service event.
const (
	ServiceStart  ServiceState = "start"
	ServiceOutput ServiceState = "output"
	ServiceReady  ServiceState = "ready"
	ServiceExit   ServiceState = "exit"
)

// Service is an event of one of the profile's services. Text is its image, what it printed, or how it ended.
type Service struct {
	Name  string       `json:"name"`
	State ServiceState `json:"state"`
	Text  string       `json:"text,omitempty"`
}
