tellask_program(hello hello.c)
tellask_program(playground playground.c)
tellask_program(playground-client playground_client.c)
tellask_program(jobs jobs/main.c jobs/queue.c jobs/worker.c)
