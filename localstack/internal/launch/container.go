package launch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"sync"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/log"

	"github.com/aftermath/aftermath/localstack/internal/plugin"
)

const (
	containerPort   = "4566"
	containerPlugin = "/opt/aftermath"
	keptOutput      = 64 << 10
)

// startContainer runs the session's container, or finds it running. It needs no Docker socket inside,
// and no way back to this machine.
func startContainer(ctx context.Context, s Settings) (starting, error) {
	// Testcontainers greets an engine on its global logger, which the user's own tests may rely on.
	defer log.SetDefault(log.Default())
	log.SetDefault(log.NewNoopLogger())
	if err := checkEngine(ctx); err != nil {
		return starting{}, fmt.Errorf("no Docker engine for LocalStack: %w. Start Docker, or set %s to run LocalStack without it", err, PythonVariable)
	}
	joined, err := removeUnlessRunning(ctx, s.name())
	if err != nil {
		return starting{}, fmt.Errorf("removing an earlier container of LocalStack: %w", err)
	}
	// Ctrl-C may cut a pull short. After that it would leave a half-made container that nothing removes.
	shielded, interrupt := context.WithCancel(context.WithoutCancel(ctx))
	shield := context.AfterFunc(ctx, interrupt)
	defer shield()
	output := &tail{}
	started, err := testcontainers.Run(shielded, s.Image,
		testcontainers.WithAdditionalLifecycleHooks(testcontainers.ContainerLifecycleHooks{
			PreCreates: []testcontainers.ContainerRequestHook{func(context.Context, testcontainers.ContainerRequest) error {
				shield()
				return ctx.Err()
			}},
		}),
		testcontainers.WithReuseByName(s.name()),
		testcontainers.WithExposedPorts(containerPort+"/tcp"),
		testcontainers.WithEnv(s.environment(containerPlugin, "0.0.0.0:"+containerPort)),
		testcontainers.WithFiles(pluginFiles()...),
		// The plugin exits when nobody holds it, so even a killed suite leaves nothing behind.
		testcontainers.WithHostConfigModifier(func(config *container.HostConfig) { config.AutoRemove = true }),
		testcontainers.WithLogConsumers(output),
		testcontainers.WithLogger(log.NewNoopLogger()),
	)
	if started == nil && ctx.Err() != nil {
		return starting{}, ctx.Err()
	}
	if started == nil {
		return starting{}, fmt.Errorf("cannot get a container of %s: %w. Run `docker pull` for it, or set %s to an image that this engine has",
			s.Image, err, ImageVariable)
	}
	instance := starting{
		what:   "the image " + s.Image,
		joined: joined,
		output: output.String,
		remove: func(ctx context.Context) error { return removeContainer(ctx, started) },
		exited: func() bool {
			state, err := started.State(shielded)
			return err != nil || !state.Running
		},
	}
	if err == nil {
		instance.endpoint, err = started.PortEndpoint(shielded, containerPort+"/tcp", "http")
	}
	if err != nil {
		if joined && instance.discard() == nil {
			return startContainer(ctx, s) // It was on its way out.
		}
		return starting{}, errors.Join(instance.failure(fmt.Sprintf("did not start (%v)", err)), instance.discard())
	}
	return instance, nil
}

func checkEngine(ctx context.Context) (err error) {
	// An engine that was asked for by name must answer: testcontainers would quietly try others.
	if os.Getenv(client.EnvOverrideHost) != "" {
		engine, err := client.New(client.FromEnv)
		if err != nil {
			return err
		}
		defer engine.Close()
		_, err = engine.Ping(ctx, client.PingOptions{})
		return err
	}
	// Testcontainers panics when it finds none.
	defer func() {
		if problem := recover(); problem != nil {
			err = fmt.Errorf("%v", problem)
		}
	}()
	provider, err := testcontainers.NewDockerProvider()
	if err != nil {
		return err
	}
	defer provider.Close()
	return provider.Health(ctx)
}

// removeUnlessRunning frees a name from a container that has died, or that a killed process never started.
func removeUnlessRunning(ctx context.Context, name string) (running bool, err error) {
	engine, err := testcontainers.NewDockerClientWithOpts(ctx)
	if err != nil {
		return false, err
	}
	defer engine.Close()
	ctx, cancel := context.WithTimeout(ctx, stopLimit)
	defer cancel()
	for {
		found, err := engine.ContainerInspect(ctx, name, client.ContainerInspectOptions{})
		if errdefs.IsNotFound(err) {
			return false, nil
		}
		if err != nil || found.Container.State.Running {
			return err == nil, err
		}
		// The engine refuses while it is removing the container itself.
		_, _ = engine.ContainerRemove(ctx, name, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
		time.Sleep(retryEvery)
	}
}

// removeContainer returns when the container is gone, whether we or the engine removed it.
func removeContainer(ctx context.Context, started *testcontainers.DockerContainer) error {
	refusal := started.Terminate(ctx, testcontainers.StopTimeout(0))
	for refusal != nil {
		_, err := started.State(ctx)
		if errdefs.IsNotFound(err) {
			break
		}
		if err != nil {
			return fmt.Errorf("removing LocalStack's container: %w", refusal)
		}
		time.Sleep(retryEvery)
	}
	return nil
}

func pluginFiles() []testcontainers.ContainerFile {
	var files []testcontainers.ContainerFile
	names, _ := fs.Glob(plugin.Files, "*/*")
	for _, name := range names {
		content, _ := plugin.Files.ReadFile(name)
		files = append(files, testcontainers.ContainerFile{
			Reader: bytes.NewReader(content), ContainerFilePath: path.Join(containerPlugin, name), FileMode: 0o644,
		})
	}
	return files
}

// tail keeps the end of a container's output, which the engine discards when the container exits.
type tail struct {
	mutex sync.Mutex
	text  []byte
}

func (t *tail) Accept(entry testcontainers.Log) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.text = append(t.text, entry.Content...)
	t.text = t.text[max(0, len(t.text)-keptOutput):]
}

func (t *tail) String() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return string(t.text)
}
