// Package tool says what a way to deploy is made of, and holds what the tools share. The tools themselves lie in the
// folders of package tools, which lists them. No other code knows one tool from another.
//
// A tool has a part in each process. In a worker, its jobs turn files into objects, and bad input into notes. In the
// parent, it finds owners: in folders, in files that declare some, and in the objects of other owners. The parent holds
// credentials, so whatever evaluates a user's text is a job.
package tool

import (
	"context"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/render/config"
)

// Tool is one way to deploy. It sets only what it needs.
type Tool struct {
	// Name is that of the tool's folder.
	Name string
	// Owners describes each kind of owner that the tool has.
	Owners []OwnerKind
	// Jobs runs its jobs in a worker.
	Jobs []Handler

	// Layout tells discovery which folders and files are the tool's.
	Layout Layout
	// Adopt returns the job that renders an owner's folder: one of the Layout's units, or for a Loose kind some files.
	// The owner is guessed, or else made by a deploys entry. Adopt may give it keys.
	Adopt func(owner *model.Owner, files []string, entry config.Deploy) Job
	// DeclareFile returns what one of the Layout's entry points declares.
	DeclareFile func(ctx context.Context, runner Runner, entry EntryPoint, repo Repository) (Declared, error)

	// Keep returns the fields of a rendered object that the Deployer or the Controller reads, or nil. It runs in a worker.
	Keep       func(body map[string]any) map[string]any
	Deployer   *Deployer
	Controller *Controller
}

// OwnerKind is what the owners of one kind have in common.
type OwnerKind struct {
	Name model.Tool
	// Summary says what such an owner is. The manual prints it.
	Summary string
	// Loose is set if an owner is files that each stand alone, so that one can fail or be deployed without the others.
	Loose bool
	// Release is set if an owner is one install of a chart. A guessed one may get other values, and any namespace.
	Release bool
	// OnlyDeclares is set if an owner applies nothing but the objects that declare others, where its deployer runs.
	// That alone does not make the deployer's cluster one that the repository deploys to.
	OnlyDeclares bool
	// Repeatable is set if several such owners may apply one definition. Their jobs mark the objects so too.
	Repeatable bool
	// Predicted is set if an owner stands for what a controller will make. Clues are words that a line has if it tells
	// the controller to.
	Predicted bool
	Clues     []string
	// EntryFile names the file in an owner's folder that declares it. Owners that share one differ in their Part.
	EntryFile string

	// Key is set if an owner can have a key whose scheme is Name, or that is a hash.
	Key    *model.Naming
	Prunes PruneRules
	// Tags is set if the tool marks every object of an owner with the owner's name, in a form that depends on the installation.
	Tags bool
	// Rekey looks for an edit that gives an owner a key which nobody has, and tries it.
	Rekey func(ctx context.Context, trial Trial) (model.Rekey, error)
	Words Words
}

// Trial is an owner on which fixes can be tried.
type Trial struct {
	Owner *model.Owner
	Files *vfs.FS
	// SharesFolder is set if another owner lies in this one's folder, or reads from it.
	SharesFolder bool
	// IsFree reports whether nobody claims a key.
	IsFree func(key model.Subject) bool
	// Try makes an edit in memory. It returns a runner for the edited repository, and whether a job gives there the
	// objects that the owner has now.
	Try func(ctx context.Context, edit vfs.Edit, job Job) (edited Runner, alike bool, err error)
}

// Words is how reports speak of a kind of owner. The texts are Markdown, without a final stop.
// Where one is empty, the rules say what holds for any tool.
type Words struct {
	// Title names the tool in a table, and Noun comes before an owner's name in a sentence.
	Title, Noun string
	// Part comes between an owner's name and the Part of its id. Without it, the owner is called "PART of NAME".
	Part string
	// OmitsGroup is set if a predicted owner goes by its object's id without the API group, which is always the same.
	OmitsGroup bool

	// Fight says what happens to an object that such an owner shares with any other.
	// FightAmongEquals says it for an object that only owners of this kind share.
	Fight, FightAmongEquals string
	// SharedKey is for two owners that have one key, and SharedTag for an owner whose tag is on the objects of another.
	SharedKey, SharedTag Advice
	// Rekey is for an owner whose key changes, unless the change simply deletes the old owner. KeepsAll is set if every
	// object under the old key then stays in the cluster, so that the message lists none.
	Rekey    Advice
	KeepsAll bool
	// Deletion is for an owner that is deleted with its objects, and GeneratedDeletion for a generated one.
	Deletion, GeneratedDeletion Advice

	// Move says how to move objects away from such an owner, if no annotation can save them.
	Move string
	// MoveYielding is added for an object that gave way to another copy, and MoveHere for a move to such an owner.
	MoveYielding, MoveHere string
	// Loss says what else is lost when the object that declares such an owner is deleted. DeclaredBy is that object's kind.
	DeclaredBy, Loss string

	// Premise names what a predicted object depends on. It completes the phrase "they go to one cluster with".
	Premise string
	// CreateOnly is Fight for an object with that trait, and Anchored is for an anchor's Namespace that is declared too.
	CreateOnly string
	Anchored   Advice
}

// Advice is what will happen, and what to do about it.
type Advice struct{ Harm, Fix string }
