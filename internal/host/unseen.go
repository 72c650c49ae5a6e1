package host

import (
	"debug/buildinfo"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"
	"strings"
)

// UnseenError says that a function was not run, because it may open connections that are not HTTP.
type UnseenError struct {
	Function string
	// Reason completes a sentence about the function, such as "uses the driver pg".
	Reason string
}

func (e *UnseenError) Error() string {
	return fmt.Sprintf("it %s, so it may use connections that Aftermath cannot see; to run it anyway, set functions.%s.allowUnseen in aftermath.yaml (\"*\" names every function)", e.Reason, e.Function)
}

// Clients of databases and brokers that do not speak HTTP.
var (
	goDrivers = []string{
		"github.com/lib/pq", "github.com/jackc/pgx", "github.com/go-pg/pg", "github.com/uptrace/bun/driver/pgdriver",
		"github.com/go-sql-driver/mysql", "github.com/microsoft/go-mssqldb", "github.com/denisenkom/go-mssqldb",
		"github.com/sijms/go-ora", "github.com/godror/godror", "go.mongodb.org/mongo-driver", "github.com/gocql/gocql",
		"github.com/redis/go-redis", "github.com/go-redis/redis", "github.com/gomodule/redigo", "github.com/redis/rueidis",
		"github.com/valkey-io/valkey-go", "github.com/bradfitz/gomemcache", "github.com/aws/aws-dax-go", "github.com/aws/aws-dax-go-v2",
		"github.com/neo4j/neo4j-go-driver", "github.com/segmentio/kafka-go", "github.com/IBM/sarama", "github.com/twmb/franz-go",
		"github.com/confluentinc/confluent-kafka-go", "github.com/rabbitmq/amqp091-go",
	}
	pythonDrivers = []string{
		"psycopg", "psycopg2", "pg8000", "asyncpg", "redshift_connector", "pymysql", "MySQLdb", "mysql", "aiomysql", "mariadb",
		"pyodbc", "pymssql", "oracledb", "cx_Oracle", "sqlalchemy", "sqlmodel", "pymongo", "motor", "mongoengine", "cassandra", "neo4j",
		"redis", "valkey", "pymemcache", "amazondax", "kafka", "confluent_kafka", "pika",
	}
	nodeDrivers = []string{
		"pg", "postgres", "pg-promise", "mysql", "mysql2", "mariadb", "mssql", "tedious", "oracledb", "@prisma/client", "knex",
		"sequelize", "typeorm", "mongodb", "mongoose", "cassandra-driver", "neo4j-driver", "redis", "@redis/client", "ioredis",
		"iovalkey", "memcached", "amazon-dax-client", "kafkajs", "amqplib", "pg-native", "odbc", "ibm_db", "node-rdkafka",
		"@confluentinc/kafka-javascript", "couchbase",
	}
	// nativePythonClients open their connections in compiled code, which the bootstrap cannot divert.
	nativePythonClients = []string{
		"psycopg", "psycopg2", "MySQLdb", "_mysql_connector", "mariadb", "pyodbc", "pymssql", "cx_Oracle", "ibm_db", "pylibmc",
		"confluent_kafka", "couchbase", "grpc", "pycurl", "uvloop", "ldap", "zmq", "glide",
	}
)

// refuseDrivers fails if the function uses one of the drivers without being allowed to.
func (p *Program) refuseDrivers(used, drivers []string) error {
	if p.function.AllowUnseen {
		return nil
	}
	for _, driver := range drivers {
		if slices.ContainsFunc(used, func(name string) bool { return name == driver || strings.HasPrefix(name, driver+"/") }) {
			return &UnseenError{Function: p.function.ID, Reason: "uses the driver " + driver}
		}
	}
	return nil
}

// refuseNativeClients stops a function in a VPC that merely has such a package, since a framework loads it by name.
func (p *Program) refuseNativeClients(path []string) error {
	if !p.function.InVPC || p.function.AllowUnseen {
		return nil
	}
	for _, name := range nativePythonClients {
		has := func(dir string) bool {
			compiled, _ := filepath.Glob(filepath.Join(dir, name+".*so"))
			return len(compiled) > 0 || exists(filepath.Join(dir, name))
		}
		if slices.ContainsFunc(path, has) {
			return &UnseenError{Function: p.function.ID, Reason: "is in a VPC and has the native package " + name}
		}
	}
	return nil
}

func (p *Program) refuseGoDrivers(binary string) error {
	var modules []string
	if info, err := buildinfo.ReadFile(binary); err == nil {
		for _, module := range info.Deps {
			modules = append(modules, module.Path)
		}
	}
	return p.refuseDrivers(modules, goDrivers)
}

// notHTTP joins a connection to a server on this machine, if the function is allowed that. Otherwise it
// ends the process: a handler might swallow a mere error, and pass without the effect that it was to have.
func (p *Process) notHTTP(target string, client net.Conn, input io.Reader) {
	function := p.program.function
	host, _, _ := net.SplitHostPort(target)
	if !function.AllowUnseen || host != "localhost" && !net.ParseIP(host).IsLoopback() {
		p.abort(errorJSON("Aftermath.UnseenConnection", fmt.Sprintf(
			"the connection to %s is not HTTP, so Aftermath cannot see it; point it at a throwaway server on localhost, and set functions.%s.allowUnseen in aftermath.yaml",
			target, function.ID)))
		return
	}
	server, err := net.Dial("tcp", target)
	if err != nil {
		p.abort(errorJSON("Aftermath.UnseenConnection", fmt.Sprintf("%v; start the server that the function uses", err)))
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(client, server)
		client.Close()
	}()
	_, _ = io.Copy(server, input)
}
