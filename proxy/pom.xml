<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.postern</groupId>
    <artifactId>postern-parent</artifactId>
    <version>${revision}</version>
  </parent>

  <artifactId>postern-proxy</artifactId>
  <packaging>pom</packaging>

  <!-- Each may use only those before it that its own file names. -->
  <modules>
    <module>picocli</module>
    <module>testkit</module>
    <module>core</module>
    <module>engine</module>
    <module>vault</module>
    <module>mint</module>
    <module>signed</module>
    <module>aws</module>
    <module>protocols</module>
    <module>control</module>
    <module>export</module>
    <module>substrate</module>
    <module>tools</module>
    <module>kubernetes</module>
    <module>app</module>
  </modules>

  <dependencies>
    <dependency>
      <groupId>org.jspecify</groupId>
      <artifactId>jspecify</artifactId>
    </dependency>
    <dependency>
      <groupId>net.jqwik</groupId>
      <artifactId>jqwik</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <workingDirectory>${project.basedir}/..</workingDirectory>
          <systemPropertyVariables>
            <!-- These two make a leaked buffer fail its test: see the test kit's LeakCheck. -->
            <io.netty.customResourceLeakDetector>dev.postern.testkit.BufferTracker</io.netty.customResourceLeakDetector>
            <junit.jupiter.extensions.autodetection.enabled>true</junit.jupiter.extensions.autodetection.enabled>
          </systemPropertyVariables>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <!-- A build that skips the tests does not make the kit. -->
      <id>test-fixtures</id>
      <activation>
        <property>
          <name>!maven.test.skip</name>
        </property>
      </activation>
      <dependencies>
        <dependency>
          <groupId>dev.postern</groupId>
          <artifactId>postern-testkit</artifactId>
          <version>${project.version}</version>
          <scope>test</scope>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
