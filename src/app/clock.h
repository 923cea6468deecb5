#ifndef TAC_APP_CLOCK_H
#define TAC_APP_CLOCK_H

/* From some moment in the past; it never goes back. */
double app_now_ns(void);
/* What all the threads of this process have used. */
double app_cpu_ns(void);

#endif
