package brm

var (
	PrimalHessian = (*Risk).primalHessian
	InfluenceFrom = (*Risk).influence
	TableBlocks   = (*Risk).tableBlocks
	Free          = (*Risk).free
)
