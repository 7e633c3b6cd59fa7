package main

import "os"

func seat(n string) { panic("no seat " + n) }
func join(n string) { seat(n) }
func swap(n string) { seat(n) }

func main() {
	map[string]func(string){"join": join, "swap": swap}[os.Args[1]](os.Args[2])
}
