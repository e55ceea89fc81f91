package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// site is one mutant: a place in the source, and what changes there.
type site struct {
	file string
	line int
	// name has no line number, so that it outlasts edits elsewhere in the file.
	name string
	// call is the function of package mutant that takes the site's place. It is empty for a statement.
	call string
	// The offsets of the site, and of the text that the call replaces in it.
	start, end, cutStart, cutEnd int
	// number is the mutant's switch, once it is in a sample.
	number int
}

type listedPackage struct {
	ImportPath, Dir, Export string
	GoFiles, CgoFiles       []string
	DepOnly                 bool
}

// findSites returns every mutant of the packages, apart from their files that use cgo.
func findSites(patterns []string) ([]*site, error) {
	list := exec.Command("go", append([]string{"list", "-deps", "-export", "-json=ImportPath,Dir,Export,GoFiles,CgoFiles,DepOnly"}, patterns...)...)
	list.Stderr = os.Stderr
	output, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("listing %v: %w", patterns, err)
	}
	exports, files := map[string]string{}, token.NewFileSet()
	imports := importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	var sites []*site
	for decoder := json.NewDecoder(strings.NewReader(string(output))); decoder.More(); {
		var listed listedPackage
		if err := decoder.Decode(&listed); err != nil {
			return nil, err
		}
		if exports[listed.ImportPath] = listed.Export; listed.DepOnly {
			continue
		}
		found, err := sitesOf(&listed, files, imports)
		if err != nil {
			return nil, err
		}
		sites = append(sites, found...)
	}
	return sites, nil
}

func sitesOf(listed *listedPackage, files *token.FileSet, imports types.Importer) ([]*site, error) {
	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	var finders []*finder
	var trees []*ast.File
	info := &types.Info{Types: map[ast.Expr]types.TypeAndValue{}}
	for _, name := range slices.Concat(listed.GoFiles, listed.CgoFiles) {
		path, relErr := filepath.Rel(here, filepath.Join(listed.Dir, name))
		source, readErr := os.ReadFile(path)
		tree, parseErr := parser.ParseFile(files, path, source, parser.SkipObjectResolution)
		if err := errors.Join(relErr, readErr, parseErr); err != nil {
			return nil, err
		}
		trees = append(trees, tree)
		finders = append(finders, &finder{file: files.File(tree.Pos()), source: source, info: info, names: map[string]int{}})
	}
	// The package compiled, so what errors there are come from the stand-in for C.
	config := types.Config{Importer: imports, FakeImportC: true, Error: func(error) {}}
	_, _ = config.Check(listed.ImportPath, files, trees, info)
	var sites []*site
	for i, f := range finders[:len(listed.GoFiles)] {
		for _, declaration := range trees[i].Decls {
			if function, ok := declaration.(*ast.FuncDecl); ok && function.Body != nil {
				f.function = function.Name.Name
				ast.Inspect(function.Body, f.visit)
			}
		}
		sites = append(sites, f.sites...)
	}
	return sites, nil
}

// finder collects the sites of one file.
type finder struct {
	file     *token.File
	source   []byte
	info     *types.Info
	function string
	names    map[string]int
	sites    []*site
}

var swaps = map[token.Token]struct {
	call string
	to   token.Token
}{
	token.LSS: {"Less", token.LEQ}, token.LEQ: {"AtMost", token.LSS},
	token.GTR: {"Greater", token.GEQ}, token.GEQ: {"AtLeast", token.GTR},
	token.ADD: {"Add", token.SUB}, token.SUB: {"Subtract", token.ADD},
}

func (f *finder) visit(node ast.Node) bool {
	if expression, ok := node.(ast.Expr); ok && f.info.Types[expression].Value != nil || f.onlyReports(node) {
		return false
	}
	switch node := node.(type) {
	case *ast.IfStmt:
		f.add(node.Cond, "Not", "negate")
	case *ast.BinaryExpr:
		f.visitBinary(node)
	case *ast.CallExpr:
		name, _ := node.Fun.(*ast.Ident)
		if name != nil && f.info.Types[name].IsBuiltin() && len(node.Args) == 2 && (name.Name == "min" || name.Name == "max") {
			s := f.add(node, "M"+name.Name[1:], "swap min and max in")
			s.cutStart, s.cutEnd = s.start, s.start+len("min(")
		}
	case *ast.BlockStmt:
		f.visitStatements(node.List)
	case *ast.CaseClause:
		f.visitStatements(node.Body)
	case *ast.CommClause:
		f.visitStatements(node.Body)
	}
	return true
}

func (f *finder) visitBinary(node *ast.BinaryExpr) {
	if call := map[token.Token]string{token.LAND: "True", token.LOR: "False"}[node.Op]; call != "" {
		for _, operand := range []ast.Expr{node.X, node.Y} {
			if chain, ok := operand.(*ast.BinaryExpr); !ok || chain.Op != node.Op {
				f.add(operand, call, "drop the operand")
			}
		}
	}
	operands, _ := types.Default(f.info.TypeOf(node.X)).(interface{ Underlying() types.Type })
	swap, swappable := swaps[node.Op]
	if !swappable || operands == nil {
		return
	}
	// A shifted constant takes its type from its context, which a call would change.
	if basic, ok := operands.Underlying().(*types.Basic); ok && basic.Info()&(types.IsInteger|types.IsFloat) != 0 && !f.shiftsAConstant(node) {
		s := f.add(node, swap.call, fmt.Sprintf("change %v to %v in", node.Op, swap.to))
		s.cutStart = f.file.Offset(node.OpPos)
		s.cutEnd = s.cutStart + len(node.Op.String())
	}
}

func (f *finder) shiftsAConstant(node ast.Node) bool {
	for inner := range ast.Preorder(node) {
		if shift, ok := inner.(*ast.BinaryExpr); ok && shift.Op == token.SHL && f.info.Types[shift.X].Value != nil && f.info.Types[shift].Value == nil {
			return true
		}
	}
	return false
}

func (f *finder) visitStatements(statements []ast.Stmt) {
	for _, statement := range statements {
		removable := false
		switch statement := statement.(type) {
		case *ast.AssignStmt:
			removable = statement.Tok != token.DEFINE
		case *ast.ExprStmt:
			removable = !f.onlyReports(statement.X) && !strings.HasPrefix(f.text(statement), "panic(")
		case *ast.IncDecStmt, *ast.DeferStmt, *ast.GoStmt, *ast.SendStmt:
			removable = true
		}
		if removable {
			f.add(statement, "", "remove")
		}
	}
}

// onlyReports is true of a line for the log, a mark's visit, and an if with nothing else in it.
func (f *finder) onlyReports(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.ExprStmt:
		return f.onlyReports(node.X)
	case *ast.IfStmt:
		return node.Else == nil && node.Init == nil && len(node.Body.List) == 1 && f.onlyReports(node.Body.List[0])
	case *ast.CallExpr:
		if method, ok := node.Fun.(*ast.SelectorExpr); ok && f.info.TypeOf(method.X) != nil {
			receiver := f.info.TypeOf(method.X).String()
			return receiver == "*log/slog.Logger" || strings.HasSuffix(receiver, "/mark.Mark")
		}
	}
	return false
}

func (f *finder) text(node ast.Node) string {
	return strings.Join(strings.Fields(string(f.source[f.file.Offset(node.Pos()):f.file.Offset(node.End())])), " ")
}

func (f *finder) add(node ast.Node, call, change string) *site {
	name := fmt.Sprintf("%s: %s: %s `%.80s`", f.file.Name(), f.function, change, f.text(node))
	if f.names[name]++; f.names[name] > 1 {
		name += fmt.Sprintf(" (%d)", f.names[name])
	}
	s := &site{file: f.file.Name(), line: f.file.Line(node.Pos()), name: name, call: call, start: f.file.Offset(node.Pos()), end: f.file.Offset(node.End())}
	f.sites = append(f.sites, s)
	return s
}
