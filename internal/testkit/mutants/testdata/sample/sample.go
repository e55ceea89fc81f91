package main

import "fmt"

func main() {
	for _, n := range []int{1, 2, 3} {
		total := min(n, 2) + 1
		if n > 1 && n+1 <= 3 {
			total++
		}
		fmt.Print(total, " ")
	}
}
