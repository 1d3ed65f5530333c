package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/internal/server"
)

func (a *app) checkCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "check",
		Short: "Validate a catalog, reach each source and bind each view",
		Args:  cobra.NoArgs,
	}
	path := catalogFlag(command)
	offline := command.Flags().Bool("offline", false, "stop at the file, and reach no source")
	as := command.Flags().String("as", "", "list what this `user` can see and do")
	command.MarkFlagsMutuallyExclusive("offline", "as")
	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx := command.Context()
		c, err := catalog.Load(*path)
		if err != nil {
			return err
		}
		outcome := "no source was reached"
		if *offline {
			err = server.CheckOffline(ctx, c, a.Connectors)
		} else {
			outcome = "every source answers and every view binds"
			err = a.withServer(ctx, c, server.Options{}, func(s *server.Server) error {
				if err := s.Check(ctx); err != nil || *as == "" {
					return err
				}
				return a.listAccess(ctx, s.Latest.Load().Registry, *as)
			})
		}
		if err == nil {
			fmt.Fprintf(a.Stdout, "%s is valid: %s, %s; %s.\n", *path, count(len(c.Sources), "source"), count(len(c.Views), "view"), outcome)
		}
		return err
	}
	return command
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
