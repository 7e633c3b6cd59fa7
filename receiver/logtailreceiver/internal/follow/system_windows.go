package follow

import (
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

// openFile lets the writer rename and delete the file meanwhile, which os.Open does not.
func openFile(path string) (*os.File, error) { return openShared(path, windows.GENERIC_READ) }

func openShared(path string, access uint32) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(name, access, share, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

// statPath opens the file, since its directory has no index for it, and an old size while it is written.
func statPath(path string) (info, error) {
	file, err := openShared(path, windows.FILE_READ_ATTRIBUTES)
	if err != nil {
		return info{}, err
	}
	defer file.Close()
	return statFile(file)
}

func statFile(file *os.File) (info, error) {
	var stat windows.ByHandleFileInformation
	err := windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &stat)
	if err != nil {
		return info{}, &fs.PathError{Op: "stat", Path: file.Name(), Err: err}
	}
	return info{
		key:      Key{Device: uint64(stat.VolumeSerialNumber), Inode: uint64(stat.FileIndexHigh)<<32 | uint64(stat.FileIndexLow)},
		size:     int64(stat.FileSizeHigh)<<32 | int64(stat.FileSizeLow),
		modified: stat.LastWriteTime.Nanoseconds(),
		regular:  stat.FileAttributes&windows.FILE_ATTRIBUTE_DIRECTORY == 0,
	}, nil
}
