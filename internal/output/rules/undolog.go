package rules

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"phased/internal/output/state"
)

// An undoLog saves the owed undos in the state folder. Only the engine's worker goroutine uses it.
type undoLog struct {
	file *state.File
	// running is locked by the engine, and each supervisor inherits the lock. After a crash the lock is
	// therefore held until the running command ends.
	running   *os.File
	recovered bool
	stale     bool // the file needs to be rewritten
}

type savedUndos struct {
	Version int               `json:"version"`
	Owed    []json.RawMessage `json:"owed"`
}

const undosVersion = 1

// An undo is marked as done by overwriting owedKey with settledKey. That needs no free disk space, and
// leaves valid JSON even if the write is cut short.
const (
	owedKey    = `"command"`
	settledKey = `"settled"`
)

func openUndoLog(folder *state.Folder) (_ *undoLog, err error) {
	l := new(undoLog)
	if l.file, err = folder.Claim("undo", new(savedUndos)); err != nil {
		return nil, err
	}
	if l.running, err = folder.LockFile("command"); err != nil {
		return nil, errors.Join(err, l.file.Close())
	}
	return l, nil
}

// recover waits for any command that has outlived an earlier daemon, and returns what is then owed.
func (l *undoLog) recover(log func(error)) (owed []*task, err error) {
	if err = unix.Flock(int(l.running.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		log(errors.New("a command from before the restart is still running: rules wait until it ends"))
		err = unix.Flock(int(l.running.Fd()), unix.LOCK_EX)
	}
	var saved savedUndos
	if err == nil {
		err = l.file.Load(&saved)
	}
	if err != nil {
		return nil, err
	}
	for _, entry := range saved.Owed {
		t := &task{due: true, entry: entry}
		if err := json.Unmarshal(entry, t); err != nil {
			log(fmt.Errorf("the saved undo %s is damaged (%w): run it by hand", entry, err))
		} else if len(t.Command) > 0 {
			owed = append(owed, t)
		}
	}
	l.recovered, l.stale = true, len(owed) < len(saved.Owed)
	return owed, nil
}

func (l *undoLog) save(owed []*task) error {
	saved := savedUndos{Version: undosVersion}
	for _, t := range owed {
		saved.Owed = append(saved.Owed, t.entry)
	}
	err := l.file.Save(saved)
	if l.stale = err != nil; l.stale {
		return err
	}
	for _, t := range owed { // saving drops any spaces that a recovered entry had
		t.entry, _ = json.Marshal(json.RawMessage(t.entry))
	}
	return nil
}

// locate opens the file, and returns the offset of an undo's owedKey. The file is nil if the undo is not in it.
func (l *undoLog) locate(t *task) (*os.File, int64) {
	key := bytes.Index(t.entry, []byte(owedKey))
	if key < 0 {
		return nil, 0
	}
	file, text, err := l.file.Edit()
	if err != nil {
		return nil, 0 // the save that follows the undo settles it, or reports the fault
	}
	entry := bytes.Index(text, t.entry)
	if entry < 0 {
		_ = file.Close()
		return nil, 0
	}
	return file, int64(entry + key)
}

func isSettled(file *os.File, offset int64) bool {
	key := make([]byte, len(settledKey))
	_, err := file.ReadAt(key, offset)
	return err == nil && string(key) == settledKey
}

func (l *undoLog) close(owed []*task) (err error) {
	if l == nil {
		return nil
	}
	if l.stale {
		err = l.save(owed)
	}
	return errors.Join(err, l.running.Close(), l.file.Close())
}
