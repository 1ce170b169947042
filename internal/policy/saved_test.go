package policy

import (
	"testing"

	"github.com/sandbox/sandbox/internal/testing/must"
)

func TestASavedForwardGivesWayToAService(t *testing.T) {
	w := newWorld(t)
	_, err := w.resolve(Flags{Forward: []string{"5432", "6379"}, Save: true}).SaveFlags()
	must.Succeed(w, err)
	w.same(w.resolve(Flags{}).Forwards, []uint16{5432, 6379})

	w.write(w.profilesDir()+"/db.yaml", "extends: untrusted\nservices: {db: {image: postgres, ports: [5432]}}")
	r := w.resolve(Flags{Profile: "db"})
	w.same(r.Forwards, []uint16{6379})
	if !mentions(r.Notices, "The saved --forward 5432 is left out") {
		t.Errorf("the notices are %q", r.Notices)
	}
	w.refused(Flags{Profile: "db", Forward: []string{"5432"}}, "the service db has that port")
}
