package brm

var (
	PrimalHessian = (*Risk).primalHessian
	Free          = (*Risk).free
)
