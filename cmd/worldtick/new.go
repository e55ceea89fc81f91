package main

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/worldtick/worldtick/internal/tools/cli"
)

var (
	//go:embed new/model.py.tmpl
	modelTemplate string
	//go:embed new/test_model.py.tmpl
	testTemplate string

	moduleName = regexp.MustCompile(`^[\pL_][\pL\p{Nd}_]*$`)
	// reservedNames cannot be imported, or would hide a module that the new files need.
	reservedNames = strings.Fields(`worldtick numpy torch pytest test conftest random time math json os re socket select signal
		queue types typing code copy string struct enum html email http logging platform token numbers
		False None True and as assert async await break class continue def del elif else except finally for from global if import in is
		lambda nonlocal not or pass raise return try while with yield`)
)

const defaultModule = "my_model"

func newNewCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "new [NAME]",
		Short: "Write a Python model and its tests, to start from",
		Long: `Write a small Python model as NAME.py, and a pytest file that passes as
test_NAME.py. NAME is ` + defaultModule + ` by default, and may begin with a folder, or be
one. An existing file is never replaced.`,
		Example: `  worldtick new
  worldtick new games/racer`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			modelPath, testPath, err := writeNewModel(append(args, defaultModule)[0])
			if err != nil {
				return cli.BadInput(err)
			}
			fmt.Fprintf(command.OutOrStdout(), "Wrote %s and %s.\n  Test it: pytest %s\n  Play it: python %s\n",
				modelPath, testPath, shellescape.Quote(testPath), shellescape.Quote(modelPath))
			return nil
		},
	}
}

func writeNewModel(name string) (modelPath, testPath string, err error) {
	folder, module := filepath.Split(name)
	if info, err := os.Stat(name); module == "" || err == nil && info.IsDir() {
		folder, module = name, defaultModule
	}
	module = strings.NewReplacer("-", "_", " ", "_").Replace(strings.TrimSuffix(module, ".py"))
	if !moduleName.MatchString(module) || slices.Contains(reservedNames, module) {
		return "", "", fmt.Errorf("a test could not import a model named %q; use letters, digits and _, and no name that Python has, as in: worldtick new racer", module)
	}
	modelPath, testPath = filepath.Join(folder, module+".py"), filepath.Join(folder, "test_"+module+".py")
	for _, path := range []string{modelPath, testPath} {
		if _, err := os.Lstat(path); err == nil {
			return "", "", fmt.Errorf("%s exists, and is left as it is; give another name, as in: worldtick new racer", path)
		}
	}
	if err := os.MkdirAll(filepath.Dir(modelPath), 0o755); err != nil {
		return "", "", err
	}
	write := func(path, template string) error {
		return os.WriteFile(path, []byte(strings.ReplaceAll(template, "MODULE", module)), 0o644)
	}
	return modelPath, testPath, errors.Join(write(modelPath, modelTemplate), write(testPath, testTemplate))
}
