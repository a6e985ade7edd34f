package compile

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/renameio/v2"
)

const (
	// cacheMaxAge is how long an entry stays without being used.
	cacheMaxAge   = 30 * 24 * time.Hour
	cacheMaxBytes = 2 << 30
)

// The cache only saves time, so none of its failures is reported.

// cacheKey also returns the options of ptxas.
func (c *Compiler) cacheKey(ctx context.Context, u compileUnit) (key, ptxas string, err error) {
	id, err := c.toolchains.getOrCompute(ctx, fmt.Sprintf("%q", u.options), func() (toolchainIdentity, error) { return c.backend.identity(ctx, u.options) })
	return sha256Hex([]byte(id.digest + u.key())), id.ptxasOptions, err
}

// readsSameSources reports whether the compiler would read the same again. Only its preprocessor can tell that no new header
// has taken another's place. One answer serves all the units that read the same files, as a tuning's do.
func (c *Compiler) readsSameSources(ctx context.Context, u compileUnit, then filesRead) bool {
	files := then.files()
	alike := fmt.Appendf(nil, "%q %q", u.includeDirs, u.options)
	for _, f := range files {
		alike = append(alike, f.Path+f.SHA256...)
	}
	if then.MayDependOnMore {
		alike = append(alike, u.key()...)
	}
	same, _ := c.sourcesUnchanged.getOrCompute(ctx, sha256Hex(alike), func() (bool, error) {
		if slices.ContainsFunc(files, func(f sourceFile) bool { return !f.isUnchanged() }) {
			return false, nil
		}
		now, err := c.backend.preprocess(ctx, u)
		return err == nil && now.Text == then.Text, err
	})
	return same
}

func cachePath(key string) (string, bool) {
	root, err := os.UserCacheDir()
	return filepath.Join(root, "sweep", key+".code"), err == nil
}

func readCache(key string) (made artifact, ok bool) {
	path, ok := cachePath(key)
	data, err := os.ReadFile(path)
	if !ok || err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&made) != nil {
		return artifact{}, false
	}
	_ = os.Chtimes(path, time.Time{}, time.Now())
	return made, true
}

func writeCache(key string, made artifact) {
	path, ok := cachePath(key)
	folder := filepath.Dir(path)
	var data bytes.Buffer
	if !ok || os.MkdirAll(folder, 0o700) != nil || gob.NewEncoder(&data).Encode(made) != nil {
		return
	}
	_ = renameio.WriteFile(path, data.Bytes(), 0o600, renameio.WithTempDir(folder))
	if written := bytesSinceTrim.Add(int64(data.Len())); written == int64(data.Len()) || written > cacheMaxBytes/8 {
		bytesSinceTrim.Store(1)
		trimCache(folder)
	}
}

// bytesSinceTrim is 0 until this process has trimmed the cache, and then counts from the last time.
var bytesSinceTrim atomic.Int64

// trimCache removes what has not been used for long, and then the oldest of what is too much.
func trimCache(folder string) {
	entries, _ := os.ReadDir(folder)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && filepath.Ext(entry.Name()) == ".code" {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var bytes int64
	for _, file := range files {
		if bytes += file.Size(); bytes > cacheMaxBytes || time.Since(file.ModTime()) > cacheMaxAge {
			_ = os.Remove(filepath.Join(folder, file.Name()))
		}
	}
}
