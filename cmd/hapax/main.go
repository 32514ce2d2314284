// Hapax makes a retried request run at most once, and gives the retry the first answer.
package main

import (
	"os"

	"hapax.dev/hapax/internal/cli"
)

func main() { os.Exit(cli.Main()) }
