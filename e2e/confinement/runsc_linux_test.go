//go:build full

package confinement

import "os"

func init() {
	fullSubjects = append(fullSubjects, subject{name: "runsc", isolation: "gvisor", traits: overStdio | ownKernel})
	if os.Getuid() == 0 {
		fullSubjects = append(fullSubjects, subject{name: "runsc-unprivileged", isolation: "gvisor", asNobody: true, traits: overStdio | ownKernel})
	}
}
