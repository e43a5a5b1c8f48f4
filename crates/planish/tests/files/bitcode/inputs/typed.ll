; llvm-8.bc and llvm-14.bc are this file, through the llvm-as of those versions.
%pair = type { i32, float* }

@second = global float** getelementptr (%pair, %pair* @both, i32 0, i32 1)
@both = global %pair zeroinitializer

declare void @llvm.lifetime.start.p0i8(i64, i8*)

define i32 @f(i32* nocapture %p, i32 (i32)* %g) argmemonly {
  %slot = alloca i8
  call void @llvm.lifetime.start.p0i8(i64 1, i8* %slot)
  %old = atomicrmw add i32* %p, i32 1 seq_cst
  %r = call i32 %g(i32 %old)
  call void asm "", "r"(i32 %r)
  ret i32 %r
}
