package cluster

import (
	"strings"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
)

// relateLogins relates the clusters that two pipelines log in to. An expression has one value within a repository and an
// environment, and says nothing outside them.
func relateLogins(a, b model.Login, sameRepo bool) Relation {
	differ := func(one, other string) bool {
		return one != other && one != "" && other != "" && isExpression(one) == isExpression(other) && (sameRepo || !isExpression(one))
	}
	switch {
	case a == b && sameRepo:
		return Same
	case differ(a.Name, b.Name), differ(a.Provider, b.Provider), differ(a.Region, b.Region):
		return Different
	case sameRepo && differ(a.Environment, b.Environment) && (isExpression(a.Name) || areTwoStages(a.Environment, b.Environment)):
		return Different
	case differ(a.Account, b.Account) && !isExpression(a.Account):
		return Different
	case a.Name != b.Name || isExpression(a.Name):
		return Unsure
	case differ(a.Environment, b.Environment), differ(a.Account, b.Account):
		return Unsure // One name in two accounts is common, and so are two roles in one account.
	}
	return Same
}

func isExpression(text string) bool { return strings.Contains(text, "${") }

// relateEnvironments relates two environments of one repository.
func relateEnvironments(a, b string, roots Relation) Relation {
	if !strings.EqualFold(a, b) {
		return Different
	}
	return roots
}

// areTwoStages reports whether two names are those of different stages, such as qa and prod.
func areTwoStages(a, b string) bool {
	first, _ := PathWords(a)
	second, _ := PathWords(b)
	return first != nil && second != nil && !seq.Overlap(first, second)
}

// meantBy picks, from the clusters that a repository's pipelines reach, those that the repository's "cluster:" name
// means. If there are several, it drops those of another stage, such as qa for the name prod. If the rest still look
// like different clusters, it keeps only those of the name's own stage.
func meantBy(name string, reached []model.Cluster) []model.Cluster {
	label := func(c model.Cluster) string { return c.Declared + "-" + c.Login.Environment }
	if len(reached) > 1 {
		reached = seq.Without(reached, func(c model.Cluster) bool { return areTwoStages(name, label(c)) })
	}
	if !mayBeOne(reached) {
		stages, _ := PathWords(name)
		reached = seq.Filter(reached, func(c model.Cluster) bool {
			own, _ := PathWords(label(c))
			return seq.Overlap(own, stages)
		})
	}
	if !mayBeOne(reached) {
		return nil
	}
	return reached
}

// mayBeOne reports whether nothing suggests that any two of a repository's clusters are apart.
func mayBeOne(clusters []model.Cluster) bool {
	for i, a := range clusters {
		for _, b := range clusters[:i] {
			inTwoEnvironments := a.Login.Environment != b.Login.Environment && a.Login.Environment != "" && b.Login.Environment != ""
			if inTwoEnvironments || Relate(model.Placement{Cluster: a}, model.Placement{Cluster: b}) == Different {
				return false
			}
		}
	}
	return true
}
