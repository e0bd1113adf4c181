package dagfolder

import (
	"archive/zip"
	"bytes"
	"io"
	"path"
	"slices"
	"strings"
)

func mayContainDAG(name string, content []byte) bool {
	switch path.Ext(name) {
	case ".py":
		return mentionsDAGs(content)
	case ".zip":
		archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
		return err == nil && slices.ContainsFunc(archive.File, isZippedDAG)
	}
	return false
}

// isZippedDAG looks only at the top of an archive, as Airflow does.
func isZippedDAG(member *zip.File) bool {
	if strings.Contains(member.Name, "/") || path.Ext(member.Name) != ".py" {
		return false
	}
	file, err := member.Open()
	if err != nil {
		return true // Loading it will say what is wrong.
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, MaxFileBytes))
	return err != nil || mentionsDAGs(content)
}

// mentionsDAGs is the test of Airflow's safe mode, which spares scripts and helpers from being run.
func mentionsDAGs(content []byte) bool {
	lower := bytes.ToLower(content)
	has := func(word string) bool { return bytes.Contains(lower, []byte(word)) }
	return has("airflow") && (has("dag") || has("asset"))
}
