//go:build full

package confinement

func init() {
	fullSubjects = append(fullSubjects,
		subject{name: "docker", isolation: "container", engine: "docker", asNobody: true, traits: inContainer},
		subject{name: "podman", isolation: "container", engine: "podman", traits: inContainer},
		subject{name: "docker-gvisor", isolation: "gvisor", engine: "docker", asNobody: true, traits: inContainer | ownKernel},
	)
}
