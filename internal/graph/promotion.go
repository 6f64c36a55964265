package graph

import (
	"context"
	"slices"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/tool"
)

const eitherSide = model.Promoted | model.Outgoing

// withPromoted declares an object again if a promotion would give its generators other answers. It adds the owners that
// only those answers give, and marks the ones that would go.
func (l *lookup) withPromoted(ctx context.Context, today []tool.Deployment) ([]tool.Deployment, error) {
	d := l.declaration
	if l.follows == "" {
		return today, nil
	}
	next, _, err := d.tool.Deployer.Declare(ctx, &lookup{graph: l.graph, declaration: d, promoted: true}, d.input)
	if err != nil {
		return nil, err
	}
	keyOf := func(deployment tool.Deployment) string {
		o := deployment.Owner
		return digestOf(o.ID, o.Cluster, o.Path, o.Namespace, deployment.Variant)
	}
	sides := map[string]model.Traits{}
	for _, deployment := range today {
		sides[keyOf(deployment)] |= model.Outgoing
	}
	for _, deployment := range next {
		sides[keyOf(deployment)] |= model.Promoted
	}
	var all []tool.Deployment
	for i, deployment := range slices.Concat(today, next) {
		side := sides[keyOf(deployment)]
		switch {
		case side != eitherSide:
			deployment.Owner.Promotion, deployment.Owner.Follows = side, l.follows
		case i >= len(today):
			continue
		}
		all = append(all, deployment)
	}
	return all, nil
}

// inheritPromotion makes an owner come or go with the object that declares it. One that would do both never exists.
func (n *node) inheritPromotion(input tool.Input) {
	if side := input.Traits & eitherSide; side != 0 {
		n.Promotion, n.Follows = n.Promotion|side, n.holder.Follows
	}
	n.task.Promoted = n.Promotion == model.Promoted && !n.task.IsZero()
}

// onItsSide returns what an owner that comes or goes with a promotion applies: all of it then comes or goes too.
func onItsSide(o *model.Owner, objects []model.Object) []model.Object {
	if o.Promotion == 0 {
		return objects
	}
	objects = slices.DeleteFunc(objects, func(object model.Object) bool { return object.Traits.Has(model.Promoted) })
	for i := range objects {
		objects[i].Traits |= o.Promotion
	}
	return objects
}
