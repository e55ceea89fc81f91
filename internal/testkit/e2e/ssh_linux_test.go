package e2e

import (
	"os"
	"os/exec"
	"path/filepath"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

const sshPort = "2222"

// sshForward runs `ssh -L 9000:127.0.0.1:8080`, with any further flags, to an
// OpenSSH server on the other machine.
func (m *machine) sshForward(to *machine, flags ...string) {
	t := m.t
	t.Helper()
	key := to.startSSHD()
	m.waitPort(gpuIP + ":" + sshPort)
	line := []string{
		needs.Program(t, "ssh"), "-F", "none", "-p", sshPort, "-i", key, "-o", "BatchMode=yes", "-o", "IdentityAgent=none",
		"-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=" + os.DevNull, "-N", "-L", "9000:" + servedAt,
	}
	startProcess(t, m.command(append(append(line, flags...), "nobody@"+gpuIP)...))
	m.waitPort("127.0.0.1:9000")
}

// startSSHD returns the one key that the server takes. It runs as nobody in a user
// namespace, where it needs none of the accounts and folders of an installed server.
func (m *machine) startSSHD() (key string) {
	t := m.t
	t.Helper()
	asNobody := []string{needs.Program(t, "unshare"), "--user", "--map-user=nobody", "--map-group=65534"}
	if output, err := m.command(append(asNobody, "true")...).CombinedOutput(); err != nil {
		needs.Missing(t, "the right to make user namespaces: %s", output)
	}
	key = filepath.Join(t.TempDir(), "key")
	if output, err := exec.Command(needs.Program(t, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key).CombinedOutput(); err != nil {
		t.Fatalf("ssh-keygen: %v: %s", err, output)
	}
	startProcess(t, m.command(append(asNobody, needs.Program(t, "sshd"), "-D", "-e", "-f", os.DevNull, "-h", key,
		"-o", "ListenAddress="+gpuIP+":"+sshPort, "-o", "AuthorizedKeysFile="+key+".pub", "-o", "StrictModes=no", "-o", "PidFile=none")...))
	return key
}
