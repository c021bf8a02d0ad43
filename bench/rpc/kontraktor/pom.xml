<?xml version="1.0" encoding="UTF-8"?>
<!-- It only names the jars. ../CMakeLists.txt has Maven copy them, and compiles with javac. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>tellask</groupId>
  <artifactId>rpc-kontraktor</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>de.ruedigermoeller</groupId>
      <artifactId>kontraktor</artifactId>
      <version>5.2.0</version>
      <exclusions>
        <!-- FST lists this build plugin among its dependencies. -->
        <exclusion>
          <groupId>org.apache.felix</groupId>
          <artifactId>maven-bundle-plugin</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.6.1</version>
      </plugin>
    </plugins>
  </build>
</project>
