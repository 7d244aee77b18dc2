/* Start-up for the emulated board, and a meter around each step. Input and output go through semihosting. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "ankle_mpc.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define COPROCESSOR_ACCESS REGISTER(0xE000ED88)
#define SYSTICK_CONTROL REGISTER(0xE000E010)
#define SYSTICK_RELOAD REGISTER(0xE000E014)
#define SYSTICK_VALUE REGISTER(0xE000E018)
#define SYSTICK_MASK 0xFFFFFFu
/* SysTick counts at 25 MHz, and under `-icount shift=0` an instruction takes 1 ns. */
#define INSTRUCTIONS_PER_COUNT 40u
#define PAINT 0x5AFEC0DEu
#define PAINTED_WORDS 2048

extern char data_start[], data_end[], data_image[], bss_start[], bss_end[], stack_top[];
int main(int count, char **arguments);
void initialise_monitor_handles(void);
ankle_mpc_command __real_ankle_mpc_step(ankle_mpc *, const ankle_mpc_observation *);

static unsigned long most_instructions, deepest_stack;

/* The linker sends `replay`'s calls here. */
ankle_mpc_command __wrap_ankle_mpc_step(ankle_mpc *controller, const ankle_mpc_observation *observation) {
  volatile uint32_t *stack;
  __asm__ volatile("mov %0, sp" : "=r"(stack));
  for (int word = 1; word <= PAINTED_WORDS; word++) stack[-word] = PAINT;
  const uint32_t before = SYSTICK_VALUE;
  const ankle_mpc_command command = __real_ankle_mpc_step(controller, observation);
  const unsigned long instructions = ((before - SYSTICK_VALUE) & SYSTICK_MASK) * INSTRUCTIONS_PER_COUNT;
  int depth = PAINTED_WORDS;
  while (depth && stack[-depth] == PAINT) depth--;
  if (instructions > most_instructions) most_instructions = instructions;
  if (4ul * depth > deepest_stack) deepest_stack = 4ul * depth;
  return command;
}

void reset(void) {
  COPROCESSOR_ACCESS |= 0xFu << 20; /* the floating-point unit */
  __asm__ volatile("dsb; isb" ::: "memory");
  memcpy(data_start, data_image, (uintptr_t)data_end - (uintptr_t)data_start);
  memset(bss_start, 0, (uintptr_t)bss_end - (uintptr_t)bss_start);
  SYSTICK_RELOAD = SYSTICK_MASK;
  SYSTICK_CONTROL = 5; /* on, from the processor's clock */
  initialise_monitor_handles();
  char *arguments[] = {"replay", NULL};
  const int status = main(1, arguments);
  fprintf(stderr, "{\"instructions\": %lu, \"stack\": %lu, \"state\": %lu}\n", most_instructions, deepest_stack,
          (unsigned long)sizeof(ankle_mpc));
  _exit(status);
}

static void fault(void) { _exit(3); }

void _fini(void) {}

/* The C library's own would link a second printf. */
void __assert_func(const char *file, int line, const char *function, const char *condition) {
  (void)file, (void)line, (void)function, (void)condition;
  _exit(3);
}

__attribute__((section(".vectors"), used)) static const struct {
  char *stack;
  void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};
