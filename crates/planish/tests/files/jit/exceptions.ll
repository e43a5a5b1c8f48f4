; A C++ exception is caught by its type. The command itself does not link the C++ library.
; RUN: lli %s; test $? = 7
; RUN: lli -O0 %s; test $? = 7

@_ZTIi = external constant ptr
@_ZTIc = external constant ptr

declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()
declare i32 @__gxx_personality_v0(...)

define internal void @throw_seven() {
  %object = call ptr @__cxa_allocate_exception(i64 4)
  store i32 7, ptr %object
  call void @__cxa_throw(ptr %object, ptr @_ZTIi, ptr null)
  unreachable
}

define i32 @main() personality ptr @__gxx_personality_v0 {
  invoke void @throw_seven() to label %wrong unwind label %pad
pad:
  %caught = landingpad { ptr, i32 } catch ptr @_ZTIc catch ptr @_ZTIi
  %selector = extractvalue { ptr, i32 } %caught, 1
  %wanted = call i32 @llvm.eh.typeid.for.p0(ptr @_ZTIi)
  %is_int = icmp eq i32 %selector, %wanted
  br i1 %is_int, label %handler, label %wrong
handler:
  %exception = extractvalue { ptr, i32 } %caught, 0
  %object = call ptr @__cxa_begin_catch(ptr %exception)
  %number = load i32, ptr %object
  call void @__cxa_end_catch()
  ret i32 %number
wrong:
  ret i32 1
}
