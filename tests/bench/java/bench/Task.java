package bench;

/** Something to time. It returns its result, so that the compiler cannot drop the work. */
interface Task {
  Object run() throws Exception;
}
