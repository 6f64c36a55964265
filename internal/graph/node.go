package graph

import (
	"path"
	"slices"

	"github.com/dibs/dibs/internal/job"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools"
)

// node is an owner while the graph grows. Its objects are those of its outline, and its notes those of its declaration.
type node struct {
	model.Owner
	task job.Task
	// yields is set when the declaring object gives way to another copy. The owner then claims nothing.
	yields bool
	// keyFollows, bootstraps, dependsOn and variant are those of its tool.Deployment. declaredAs sums up all of that.
	keyFollows, bootstraps bool
	dependsOn              []model.OwnerID
	variant, declaredAs    string
	// variantAt is the values file that a guessed chart is rendered with, if it has one for each cluster.
	variantAt model.Location
	// entryPoint is the file that declares a seed, if any does.
	entryPoint string
	// isByHand is set if that is a file of the owner's own tool, so that nothing in Git runs it.
	isByHand bool
	// holder is nil for a seed.
	holder *node

	// These are set once it is rendered. Without a task, result stays nil.
	rendered     bool
	result       *job.Result
	outline      outline
	declarations []*declaration

	// covered lists the files of a guessed owner that others deploy, and superseded is set if that is all of them.
	covered    []string
	superseded bool
	// backups lists those of the covered files that nobody deploys, as they are dumps of what Git defines elsewhere.
	backups []string
	// links is made anew in each round.
	links links
	seeds []*node
}

// links is what an owner's objects declare, as far as that is known so far.
type links struct {
	declares []*node
	notes    []model.Note
	excludes []model.Location
	expects  []string
	assumed  []model.Assumption
}

// declaration is one object that a deployer reads, and what the deployer last made of it.
type declaration struct {
	tool   *tool.Tool
	holder *node
	input  tool.Input

	done   bool
	owners []*node
	// told is the rest of what it declared. The owners there are not set.
	told links
	// reapplied holds the files from which one of the owners applies objects, if the declaration's own is among them.
	reapplied []model.Location
	// lookups holds, for each look-up, a test of whether it still has the answer that it had.
	lookups []func() bool
}

func (n *node) isLoose() bool { return tools.Kind(n.Tool).Loose }

// seed returns the seed through which the node was found.
func (n *node) seed() *node {
	for n.holder != nil {
		n = n.holder
	}
	return n
}

func (n *node) descendsFrom(other *node) bool {
	return n.holder != nil && (n.holder == other || n.holder.descendsFrom(other))
}

// reach returns all that the node declares, directly or not.
func (n *node) reach() (reached []*node) {
	if len(n.links.declares) == 0 {
		return nil
	}
	seen := map[*node]bool{n: true}
	for queue := []*node{n}; len(queue) > 0; queue = queue[1:] {
		for _, next := range queue[0].links.declares {
			if !seen[next] {
				seen[next] = true
				reached, queue = append(reached, next), append(queue, next)
			}
		}
	}
	return reached
}

// keeps reports whether something of the node's is still its own, and not another owner's to deploy.
func (n *node) keeps(at model.Location) bool { return !slices.Contains(n.covered, at.Path) }

// applies returns the files that a declared owner renders. Repo is empty for the own repository.
func (n *node) applies() []model.Location {
	if n.Guessed {
		return nil
	}
	return n.outline.Reads
}

// skips returns the files that the owner, or a generator among its objects, leaves out on purpose.
// The seed's own folder is never among them, unless the owner renders that folder too: it was found through the seed.
func (n *node) skips() []model.Location {
	root := n.seed()
	return slices.DeleteFunc(slices.Concat(n.links.excludes, n.outline.Skipped), func(at model.Location) bool {
		return at.Repo == "" && path.Dir(at.Path) == root.Path && (n == root || n.Path != root.Path)
	})
}
