responses:
	y:
		formula: y ~ x
