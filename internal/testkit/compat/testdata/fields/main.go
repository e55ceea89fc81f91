// Command fields prints what a program can use of server.Config.
package main

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/worldtick/worldtick/core/server"
)

func main() {
	// These lines compile only while the three are of one type.
	var config server.Config = server.DefaultConfig()
	describe("Config", reflect.TypeOf(server.Options{Config: config}.Config))
}

func describe(path string, of reflect.Type) {
	for method := range reflect.PointerTo(of).Methods() {
		fmt.Println(path, "has the method", method.Name)
	}
	if of.Kind() != reflect.Struct {
		return
	}
	for field := range of.Fields() {
		switch name := path + "." + field.Name; {
		case !field.IsExported():
		case strings.Contains(field.Type.PkgPath(), "/internal/"), strings.HasSuffix(field.Type.PkgPath(), "/core/server"):
			fmt.Println(name, "is a", field.Type.Kind(), "and embedded:", field.Anonymous)
			describe(name, field.Type)
		default:
			fmt.Println(name, "is a", field.Type, "and embedded:", field.Anonymous)
		}
	}
}
