// Runs `stepped` one instruction at a time. At each one that is in the program, the unwinder must
// find the first caller, with the stack pointer and the registers that it had.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
#include <unwind.h>

extern char __executable_start[], etext[], after_call[];
int step_through(void);
_Unwind_Word stack_at_call;
static long checked;

// Each saved register holds its own DWARF number, and the processor traps while bit 8 of the flags is set.
__asm__(".text\n"
        "step_through: .cfi_startproc; .cfi_undefined rip\n"
        "  push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15; push %rax\n"
        "  mov $3, %ebx; mov $6, %ebp; mov $12, %r12d; mov $13, %r13d; mov $14, %r14d; mov $15, %r15d\n"
        "  mov %rsp, stack_at_call(%rip)\n"
        "  pushf; orl $0x100, (%rsp); popf\n"
        "  call stepped\n"
        "after_call:\n"
        "  pushf; andl $~0x100, (%rsp); popf\n"
        "  pop %rcx; pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx\n"
        "  ret\n"
        "after_stepping: .cfi_endproc\n");
extern char after_stepping[];

static _Unwind_Reason_Code check_frame(struct _Unwind_Context *frame, void *is_right) {
  static const int saved[] = {3, 6, 12, 13, 14, 15};
  if (_Unwind_GetIP(frame) != (_Unwind_Word)after_call) return _URC_NO_REASON;
  int matches = _Unwind_GetCFA(frame) == stack_at_call;
  for (int i = 0; i < 6; i++) matches &= _Unwind_GetGR(frame, saved[i]) == (_Unwind_Word)saved[i];
  *(int *)is_right = matches;
  return _URC_END_OF_STACK;
}

static void on_step(int signal, siginfo_t *info, void *context) {
  char *pc = (char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
  int is_own = pc >= (char *)step_through && pc < after_stepping;
  if (is_own || pc < __executable_start || pc >= etext) return;
  int is_right = 0;
  _Unwind_Backtrace(check_frame, &is_right);
  if (!is_right) {
    fprintf(stderr, "cannot unwind from offset %#tx\n", pc - __executable_start);
    _exit(1);
  }
  checked++;
}

int main(void) {
  struct sigaction action = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO};
  sigaction(SIGTRAP, &action, 0);
  int result = step_through();
  printf("result %d, after %s steps\n", result, checked > 300 ? "many" : "too few");
}
