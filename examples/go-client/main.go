// Go-client prints each phase as it begins, with the one that is expected next.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"phased/client"
	"phased/event"
)

func main() {
	socket := flag.String("socket", client.DefaultSocket, "the daemon's socket")
	flag.Parse()
	for e, err := range client.Follow(context.Background(), *socket) {
		if err != nil {
			log.Printf("waiting for the daemon: %v", err)
		} else if e.Kind == event.PhaseStart {
			fmt.Printf("%s is in phase %d, %q\n", e.Target, e.Phase, e.Label)
			if e.Next != nil {
				fmt.Printf("  phase %d should follow in %d ms\n", e.Next.Phase, e.Next.InMS)
			}
		}
	}
}
