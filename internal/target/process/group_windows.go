package process

import (
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// group is a job object. Windows ends its processes when its last handle closes, so also when we die.
type group struct {
	job   windows.Handle
	shell *exec.Cmd
}

func shell(command string) *exec.Cmd {
	cmd := exec.Command("cmd.exe")
	// cmd.exe has its own rules for quotes, so the line goes to it as it is.
	cmd.SysProcAttr = &syscall.SysProcAttr{
		CmdLine:       `cmd.exe /S /C "` + command + `"`,
		CreationFlags: windows.CREATE_NEW_PROCESS_GROUP,
	}
	return cmd
}

func startGroup(command, dir string, env []string, output *os.File) (*group, error) {
	cmd := shell(command)
	cmd.Env = env
	cmd.Dir = dir
	cmd.Stdout = output
	cmd.Stderr = output

	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	g := &group{job, cmd}
	if err := g.start(cmd); err != nil {
		g.kill()
		return nil, err
	}
	return g, nil
}

func (g *group) start(cmd *exec.Cmd) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err := windows.SetInformationJobObject(g.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	const access = windows.PROCESS_SET_QUOTA | windows.PROCESS_TERMINATE
	handle, err := windows.OpenProcess(access, false, uint32(cmd.Process.Pid))
	if err == nil {
		defer windows.CloseHandle(handle)
		err = windows.AssignProcessToJobObject(g.job, handle)
	}
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	return err
}

// wait returns how the shell ended.
func (g *group) wait() string {
	_ = g.shell.Wait() // the state says more
	return g.shell.ProcessState.String()
}

// terminate reports false: Windows has no signal that asks a whole job to end.
func (*group) terminate(Whom) bool { return false }

func (g *group) kill() {
	_ = windows.CloseHandle(g.job)
	g.job = windows.InvalidHandle
}

// members lists the processes of the job.
func (g *group) members() (pids []int32) {
	var list struct { // JOBOBJECT_BASIC_PROCESS_ID_LIST
		assigned, listed uint32
		ids              [1024]uintptr
	}
	err := windows.QueryInformationJobObject(g.job, windows.JobObjectBasicProcessIdList,
		uintptr(unsafe.Pointer(&list)), uint32(unsafe.Sizeof(list)), nil)
	if err != nil {
		return nil
	}
	for _, id := range list.ids[:list.listed] {
		pids = append(pids, int32(id))
	}
	return pids
}
