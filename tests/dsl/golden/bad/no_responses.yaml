title: Nothing yet
