// Generate writes the table of AWS's operations from the service models that botocore ships.
//
//	go run ./generate BOTOCORE_PACKAGE_FOLDER table.zip
package main

import (
	"archive/zip"
	"bytes"
	"cmp"
	"compress/flate"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/aftermath/aftermath/internal/wire/model"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: generate BOTOCORE_PACKAGE_FOLDER table.zip")
	}
	table, err := generate(os.Args[1])
	if err == nil {
		err = os.WriteFile(os.Args[2], table, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func generate(botocore string) ([]byte, error) {
	source, err := os.ReadFile(filepath.Join(botocore, "__init__.py"))
	if err != nil {
		return nil, err
	}
	version := regexp.MustCompile(`__version__ = '(.*)'`).FindSubmatch(source)
	paths, _ := filepath.Glob(filepath.Join(botocore, "data", "*", "*", "service-2.json.gz"))
	if version == nil || len(paths) == 0 {
		return nil, fmt.Errorf("%s is not an installed botocore", botocore)
	}
	newest := map[string]string{} // the paths are sorted, and versions are dates
	for _, path := range paths {
		newest[filepath.Base(filepath.Dir(filepath.Dir(path)))] = path
	}

	apis, clients := map[string][]*model.API{}, map[string]string{}
	for _, client := range slices.Sorted(maps.Keys(newest)) {
		s, err := readService(newest[client])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", client, err)
		}
		name := model.IAMPrefix(cmp.Or(s.Metadata.SigningName, s.Metadata.EndpointPrefix))
		apis[name], clients[client] = append(apis[name], s.reduce()), name
	}
	entries := map[string]any{model.Clients: clients}
	for name, list := range apis {
		entries[name] = list
	}
	return pack(entries, "botocore "+string(version[1]))
}

func readService(path string) (*service, error) {
	packed, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	var s service
	return &s, json.NewDecoder(text).Decode(&s)
}

// pack gives the same bytes for the same models.
func pack(entries map[string]any, comment string) ([]byte, error) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestCompression) })
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		file, err := archive.Create(name)
		if err == nil {
			err = json.NewEncoder(file).Encode(entries[name])
		}
		if err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.SetComment(comment), archive.Close())
	return packed.Bytes(), err
}
