package dashboard

// Patterns returns those of every page and of every route of the API.
func Patterns() (patterns []string) {
	for _, route := range routes() {
		patterns = append(patterns, route.page, apiRoot+route.api)
	}
	return patterns
}
