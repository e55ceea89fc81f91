// Package page holds the player's page: plain ES modules, served as they are written.
package page

import "embed"

// Index is the page's own file. A folder that replaces the page has one of this name.
const Index = "request_session.html"

// Files are the page and what it loads from /static/.
//
//go:embed *.html *.css *.js *.svg
var Files embed.FS
