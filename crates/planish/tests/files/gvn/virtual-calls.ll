; RUN: opt -passes='cgscc(inline),sroa,newgvn' -S %s -o %t.ll
; RUN: FileCheck %s < %t.ll
; RUN: planish run %t.ll

; What `clang++ -O1 -Xclang -disable-llvm-passes -fstrict-vtable-pointers -fno-rtti -fno-exceptions` makes of:
;
;   inline void *operator new(unsigned long, void *place) noexcept { return place; }
;   struct Shape { virtual int sides() { return 3; } };
;   struct Square : Shape { int sides() override { return 4; } };
;   int calls;
;   __attribute__((noinline)) void look(Shape *shape) { calls += shape != nullptr; }
;   __attribute__((noinline)) Shape *reshape(Shape *shape) { return new (shape) Square; }
;   int main() {
;     alignas(Shape) char room[sizeof(Square)];
;     Shape *shape = new (room) Shape;
;     int sum = 0;
;     for (int trip = 0; trip < 2; trip++) { look(shape); sum += shape->sides(); }
;     reshape(shape);
;     sum = sum * 10 + __builtin_launder(shape)->sides();
;     return sum != 64 || calls != 2;
;   }

; The call in the loop becomes direct. The one after the object is replaced must not.
; CHECK-LABEL: define {{.*}}@main(
; CHECK: call void @_Z4lookP5Shape(
; CHECK-NEXT: call noundef i32 @_ZN5Shape5sidesEv(
; CHECK: call noundef ptr @_Z7reshapeP5Shape(
; CHECK: call noundef i32 %

source_filename = "shapes.cpp"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

$_ZN6SquareC2Ev = comdat any

$_ZN5ShapeC2Ev = comdat any

$_ZN6Square5sidesEv = comdat any

$_ZN5Shape5sidesEv = comdat any

$_ZTV6Square = comdat any

$_ZTV5Shape = comdat any

@calls = dso_local global i32 0, align 4
@_ZTV6Square = linkonce_odr dso_local unnamed_addr constant { [3 x ptr] } { [3 x ptr] [ptr null, ptr null, ptr @_ZN6Square5sidesEv] }, comdat, align 8
@_ZTV5Shape = linkonce_odr dso_local unnamed_addr constant { [3 x ptr] } { [3 x ptr] [ptr null, ptr null, ptr @_ZN5Shape5sidesEv] }, comdat, align 8

define dso_local void @_Z4lookP5Shape(ptr noundef %shape) #0 {
entry:
  %shape.addr = alloca ptr, align 8
  store ptr %shape, ptr %shape.addr, align 8, !tbaa !11
  %0 = load ptr, ptr %shape.addr, align 8, !tbaa !11
  %cmp = icmp ne ptr %0, null
  %conv = zext i1 %cmp to i32
  %1 = load i32, ptr @calls, align 4, !tbaa !7
  %add = add nsw i32 %1, %conv
  store i32 %add, ptr @calls, align 4, !tbaa !7
  ret void
}

define dso_local noundef ptr @_Z7reshapeP5Shape(ptr noundef %shape) #0 {
entry:
  %shape.addr = alloca ptr, align 8
  store ptr %shape, ptr %shape.addr, align 8, !tbaa !11
  %0 = load ptr, ptr %shape.addr, align 8, !tbaa !11
  %1 = call ptr @llvm.launder.invariant.group.p0(ptr %0)
  call void @_ZN6SquareC2Ev(ptr noundef nonnull align 8 dereferenceable(8) %1) #6
  ret ptr %1
}

declare ptr @llvm.launder.invariant.group.p0(ptr) #1

define linkonce_odr dso_local void @_ZN6SquareC2Ev(ptr noundef nonnull align 8 dereferenceable(8) %this) unnamed_addr #2 comdat align 2 {
entry:
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8, !tbaa !14
  %this1 = load ptr, ptr %this.addr, align 8
  %0 = call ptr @llvm.launder.invariant.group.p0(ptr %this1)
  call void @_ZN5ShapeC2Ev(ptr noundef nonnull align 8 dereferenceable(8) %0) #6
  store ptr getelementptr inbounds inrange(-16, 8) ({ [3 x ptr] }, ptr @_ZTV6Square, i32 0, i32 0, i32 2), ptr %this1, align 8, !tbaa !16, !invariant.group !18
  ret void
}

define dso_local noundef i32 @main() #3 {
entry:
  %retval = alloca i32, align 4
  %room = alloca [8 x i8], align 8
  %shape = alloca ptr, align 8
  %sum = alloca i32, align 4
  %trip = alloca i32, align 4
  store i32 0, ptr %retval, align 4
  call void @llvm.lifetime.start.p0(ptr %room) #6
  call void @llvm.lifetime.start.p0(ptr %shape) #6
  %arraydecay = getelementptr inbounds [8 x i8], ptr %room, i64 0, i64 0
  %0 = call ptr @llvm.launder.invariant.group.p0(ptr %arraydecay)
  call void @_ZN5ShapeC2Ev(ptr noundef nonnull align 8 dereferenceable(8) %0) #6
  store ptr %0, ptr %shape, align 8, !tbaa !11
  call void @llvm.lifetime.start.p0(ptr %sum) #6
  store i32 0, ptr %sum, align 4, !tbaa !7
  call void @llvm.lifetime.start.p0(ptr %trip) #6
  store i32 0, ptr %trip, align 4, !tbaa !7
  br label %for.cond

for.cond:                                         ; preds = %for.inc, %entry
  %1 = load i32, ptr %trip, align 4, !tbaa !7
  %cmp = icmp slt i32 %1, 2
  br i1 %cmp, label %for.body, label %for.cond.cleanup

for.cond.cleanup:                                 ; preds = %for.cond
  call void @llvm.lifetime.end.p0(ptr %trip) #6
  br label %for.end

for.body:                                         ; preds = %for.cond
  %2 = load ptr, ptr %shape, align 8, !tbaa !11
  call void @_Z4lookP5Shape(ptr noundef %2)
  %3 = load ptr, ptr %shape, align 8, !tbaa !11
  %vtable = load ptr, ptr %3, align 8, !tbaa !16, !invariant.group !18
  %vfn = getelementptr inbounds ptr, ptr %vtable, i64 0
  %4 = load ptr, ptr %vfn, align 8, !invariant.load !18
  %call = call noundef i32 %4(ptr noundef nonnull align 8 dereferenceable(8) %3)
  %5 = load i32, ptr %sum, align 4, !tbaa !7
  %add = add nsw i32 %5, %call
  store i32 %add, ptr %sum, align 4, !tbaa !7
  br label %for.inc

for.inc:                                          ; preds = %for.body
  %6 = load i32, ptr %trip, align 4, !tbaa !7
  %inc = add nsw i32 %6, 1
  store i32 %inc, ptr %trip, align 4, !tbaa !7
  br label %for.cond, !llvm.loop !19

for.end:                                          ; preds = %for.cond.cleanup
  %7 = load ptr, ptr %shape, align 8, !tbaa !11
  %call1 = call noundef ptr @_Z7reshapeP5Shape(ptr noundef %7)
  %8 = load i32, ptr %sum, align 4, !tbaa !7
  %mul = mul nsw i32 %8, 10
  %9 = load ptr, ptr %shape, align 8, !tbaa !11
  %10 = call ptr @llvm.launder.invariant.group.p0(ptr %9)
  %vtable2 = load ptr, ptr %10, align 8, !tbaa !16, !invariant.group !18
  %vfn3 = getelementptr inbounds ptr, ptr %vtable2, i64 0
  %11 = load ptr, ptr %vfn3, align 8, !invariant.load !18
  %call4 = call noundef i32 %11(ptr noundef nonnull align 8 dereferenceable(8) %10)
  %add5 = add nsw i32 %mul, %call4
  store i32 %add5, ptr %sum, align 4, !tbaa !7
  %12 = load i32, ptr %sum, align 4, !tbaa !7
  %cmp6 = icmp ne i32 %12, 64
  br i1 %cmp6, label %lor.end, label %lor.rhs

lor.rhs:                                          ; preds = %for.end
  %13 = load i32, ptr @calls, align 4, !tbaa !7
  %cmp7 = icmp ne i32 %13, 2
  br label %lor.end

lor.end:                                          ; preds = %lor.rhs, %for.end
  %14 = phi i1 [ true, %for.end ], [ %cmp7, %lor.rhs ]
  %conv = zext i1 %14 to i32
  call void @llvm.lifetime.end.p0(ptr %sum) #6
  call void @llvm.lifetime.end.p0(ptr %shape) #6
  call void @llvm.lifetime.end.p0(ptr %room) #6
  ret i32 %conv
}

declare void @llvm.lifetime.start.p0(ptr captures(none)) #4

define linkonce_odr dso_local void @_ZN5ShapeC2Ev(ptr noundef nonnull align 8 dereferenceable(8) %this) unnamed_addr #2 comdat align 2 {
entry:
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8, !tbaa !11
  %this1 = load ptr, ptr %this.addr, align 8
  store ptr getelementptr inbounds inrange(-16, 8) ({ [3 x ptr] }, ptr @_ZTV5Shape, i32 0, i32 0, i32 2), ptr %this1, align 8, !tbaa !16, !invariant.group !18
  ret void
}

declare void @llvm.lifetime.end.p0(ptr captures(none)) #4

define linkonce_odr dso_local noundef i32 @_ZN6Square5sidesEv(ptr noundef nonnull align 8 dereferenceable(8) %this) unnamed_addr #5 comdat align 2 {
entry:
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8, !tbaa !14
  %this1 = load ptr, ptr %this.addr, align 8
  ret i32 4
}

define linkonce_odr dso_local noundef i32 @_ZN5Shape5sidesEv(ptr noundef nonnull align 8 dereferenceable(8) %this) unnamed_addr #5 comdat align 2 {
entry:
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8, !tbaa !11
  %this1 = load ptr, ptr %this.addr, align 8
  ret i32 3
}

attributes #0 = { mustprogress noinline nounwind uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { nocallback nofree nosync nounwind speculatable willreturn memory(inaccessiblemem: readwrite) }
attributes #2 = { inlinehint mustprogress nounwind uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #3 = { mustprogress norecurse nounwind uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #4 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #5 = { mustprogress nounwind uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #6 = { nounwind }

!llvm.module.flags = !{!0, !1, !3, !4, !5, !6}
!llvm.errno.tbaa = !{!7}

!0 = !{i32 1, !"StrictVTablePointers", i32 1}
!1 = !{i32 3, !"StrictVTablePointersRequirement", !2}
!2 = !{!"StrictVTablePointers", i32 1}
!3 = !{i32 1, !"wchar_size", i32 4}
!4 = !{i32 8, !"PIC Level", i32 2}
!5 = !{i32 7, !"PIE Level", i32 2}
!6 = !{i32 7, !"uwtable", i32 2}
!7 = !{!8, !8, i64 0}
!8 = !{!"int", !9, i64 0}
!9 = !{!"omnipotent char", !10, i64 0}
!10 = !{!"Simple C++ TBAA"}
!11 = !{!12, !12, i64 0}
!12 = !{!"p1 _ZTS5Shape", !13, i64 0}
!13 = !{!"any pointer", !9, i64 0}
!14 = !{!15, !15, i64 0}
!15 = !{!"p1 _ZTS6Square", !13, i64 0}
!16 = !{!17, !17, i64 0}
!17 = !{!"vtable pointer", !10, i64 0}
!18 = !{}
!19 = distinct !{!19, !20, !21}
!20 = !{!"llvm.loop.mustprogress"}
!21 = !{!"llvm.loop.unroll.disable"}
