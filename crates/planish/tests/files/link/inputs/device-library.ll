@table = constant float 2.0

define float @root(float %x) {
  %y = call float @step(float %x)
  ret float %y
}

define float @step(float %x) {
  %y = load float, ptr @table
  ret float %y
}

define float @other(float %x) {
  ret float %x
}
