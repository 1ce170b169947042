package packages

import (
	"encoding/xml"
	"io"
	"path/filepath"
	"strings"
)

// mavenFolder is where Maven finds its global settings in the container.
const mavenFolder = "/sandbox-maven"

// mavenSettings is the part of Maven's settings.xml that may enter a container.
type mavenSettings struct {
	XMLName xml.Name      `xml:"settings"`
	Mirrors []mavenMirror `xml:"mirrors>mirror"`
}

type mavenMirror struct {
	ID       string `xml:"id"`
	MirrorOf string `xml:"mirrorOf"`
	URL      string `xml:"url"`
	Blocked  bool   `xml:"blocked,omitempty"`
}

// findMaven gives the mirrors as Maven's global settings, so that the home folder's and a project's still count.
func (f *finder) findMaven() {
	path := filepath.Join(f.home, ".m2", "settings.xml")
	text := readConfig(path)
	if text == "" {
		return
	}
	var written, kept mavenSettings
	decoder := xml.NewDecoder(strings.NewReader(text))
	// The text is UTF-8 by now, whichever encoding it declares.
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	if decoder.Decode(&written) != nil {
		f.unreadable("Maven", path)
		return
	}
	for _, mirror := range written.Mirrors {
		if mirror.Blocked {
			continue
		}
		mirror.URL = f.mirror("Maven", mirror.URL)
		if mirror.URL != "" {
			kept.Mirrors = append(kept.Mirrors, mirror)
		}
	}
	if len(kept.Mirrors) == 0 {
		return
	}
	settings, _ := xml.Marshal(kept) // it holds only strings
	// Maven looks for its logger's settings in the same folder, and does not start without them.
	const logging = "org.slf4j.simpleLogger.showThreadName=false\norg.slf4j.simpleLogger.showLogName=false\n" +
		"org.slf4j.simpleLogger.logFile=System.out\norg.slf4j.simpleLogger.levelInBrackets=true\norg.slf4j.simpleLogger.warnLevelString=WARNING\n"
	f.Files = append(f.Files, File{mavenFolder + "/settings.xml", string(settings)}, File{mavenFolder + "/logging/simplelogger.properties", logging})
	f.set("MAVEN_OPTS", "-Dmaven.conf="+mavenFolder)
}
