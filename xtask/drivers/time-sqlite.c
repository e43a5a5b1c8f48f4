// Prints the name, the seconds and a checksum of some work for SQLite, on a database in memory.
#include <stdio.h>
#include <time.h>

typedef int Callback(void *context, int count, char **values, char **names);
int sqlite3_open(const char *path, void **database);
int sqlite3_exec(void *database, const char *sql, Callback *callback, void *context, char **error);

static const struct {
  const char *name, *sql;
} steps[] = {
    {"insert", "create table t(id integer primary key, number, word);"
               "with recursive n(i) as (select 1 union all select i + 1 from n where i < 60000) "
               "insert into t select i, i * 7919 % 10007, hex(i * 104729 % 65521) from n;"},
    {"index", "create index by_number on t(number); create index by_word on t(word, number);"},
    {"group", "select number % 97, sum(id), max(word) from t group by 1 order by 2;"},
    {"join", "select count(*), sum(u.id - t.id) from t join t as u on u.number = t.number;"},
    {"match", "select count(*) from t where word || id like '%31%32%' or upper(word) glob '*9?7';"},
    {"update", "update t set number = number + id where id % 3 = 0; select sum(number) from t;"},
};

static int add_row(void *context, int count, char **values, char **names) {
  unsigned long *checksum = context;
  for (int column = 0; column < count; column++)
    for (const char *letter = values[column]; *letter; letter++)
      *checksum = 1000003 * *checksum + *letter;
  return 0;
}

int main(void) {
  void *database;
  if (sqlite3_open(":memory:", &database))
    return 1;
  for (size_t step = 0; step < sizeof steps / sizeof *steps; step++) {
    unsigned long checksum = 0;
    clock_t start = clock();
    if (sqlite3_exec(database, steps[step].sql, add_row, &checksum, NULL))
      return 1;
    printf("%s %g %lx\n", steps[step].name, (double)(clock() - start) / CLOCKS_PER_SEC, checksum);
  }
}
